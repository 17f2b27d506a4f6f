#include "diagnose/forecasts/forecasts.h"

#include <fmt/core.h>

#include "base/text.h"
#include "diagnose/forecasts/answer.h"
#include "diagnose/forecasts/applied_settings.h"
#include "diagnose/forecasts/loader_plan.h"
#include "diagnose/forecasts/remedies.h"
#include "diagnose/forecasts/trial_plan.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace forecasts {
namespace {

using model::Finding;
using model::Fix;

// Empty if the run can be replayed.
std::string obstacle_to_replay(const Training& training) {
  if (training.steps.source == "samples") return "samples alone do not show what each batch costs";
  if (!training.costs_are_known()) return "the device's work could not be timed";
  const bool is_long = training.steady.window.length() >= threshold::kLongWindow;
  const int fewest =
      is_long || training.trace != nullptr ? threshold::kFewestLongSteps : threshold::kFewestSteps;
  if (training.steady.steps < fewest) return "there are too few steps";
  return "";
}

std::optional<int> workers_in(const forecast::Settings& settings) {
  for (const auto& [key, value] : settings) {
    if (key.ends_with(".num_workers")) return parse_integer<int>(value);
  }
  return std::nullopt;
}

// A rule's count of workers is a rough one. Where the replay agrees with its direction, the
// replay's count takes its place.
void refine_workers(Fix& fix, const Loader& loader, const Forecaster& forecaster) {
  const forecast::Settings named = settings_named_in(fix, &loader, forecaster.training());
  const std::optional<int> index = forecaster.replay().index_of(loader);
  std::optional<Change> change = change_for(named, forecaster.replay());
  const int advised = workers_in(named).value_or(0);
  if (advised == 0 || !index || !change || forecaster.training().trace != nullptr) return;
  const int best = best_workers(forecaster, *index, *change);
  const int current = loader.summary.workers;
  const bool agrees = best > 0 && (best - current) * (advised - current) > 0;
  const int count = agrees ? best : advised;
  std::string words = fmt::format("num_workers={}", count);
  change->loaders[*index].workers = count;
  // Workers cannot hide a slow batch that outlasts their queue.
  for (const auto& [key, depth] : best_settings(forecaster, *index, *change, true)) {
    if (count > current) words += ", prefetch_factor=" + depth;
  }
  const std::string old_words = fmt::format("num_workers={}", advised);
  fix.summary.replace(fix.summary.find(old_words), old_words.size(), words);
}

void attach_settings(Fix& fix, const Loader* loader, const Training& training) {
  if (!fix.set.empty() || (loader != nullptr && loader->is_adopted)) return;
  forecast::Settings named = settings_named_in(fix, loader, training);
  fix.changes_results |= forecast::changes_results(named);
  fix.set = std::move(named);
}

// Workers that were enough for the loop as it is may not be once the other fixes have sped it up.
void add_workers_for_all(Change& all, model::Prospect& prospect, const Forecaster& forecaster) {
  for (auto& [index, own] : all.loaders) {
    const Loader& loader = *forecaster.replay().loaders[index];
    const auto advised =
        prospect.set.find(key_for("loader.num_workers", loader, forecaster.training()));
    if (advised == prospect.set.end() || own.workers <= loader.summary.workers) continue;
    const int best = best_workers(forecaster, index, all);
    if (best <= own.workers) continue;
    own.workers = best;
    advised->second = std::to_string(best);
    prospect.remarks.push_back(
        fmt::format("that is with num_workers={}, to keep up with the faster loop", best));
  }
}

// The first fix of every problem.
std::optional<model::Prospect> all_fixes_together(const model::Diagnosis& diagnosis,
                                                  const Forecaster* forecaster) {
  std::optional<Change> all = forecaster == nullptr ? std::nullopt : std::optional(Change{});
  model::Prospect prospect;
  double saved_ms = 0;
  bool may_save_more = false;
  int problems = 0;
  for (const Finding& finding : diagnosis.findings) {
    if (!finding.is_problem() || !finding.cost_ms || finding.fixes.empty()) continue;
    const Fix& fix = finding.fixes.front();
    ++problems;
    saved_ms += std::max(fix.saves_at_most_ms.value_or(0), *finding.cost_ms);
    may_save_more |= fix.may_save_more;
    prospect.set.insert(fix.set.begin(), fix.set.end());
    if (!fix.forecast) all.reset();
    if (all) all->add(*change_for(finding, fix, forecaster->replay()));
  }
  if (saved_ms == 0) return std::nullopt;
  const double step_ms = diagnosis.steps->mean_ms;
  if (all) {
    if (problems > 1) add_workers_for_all(*all, prospect, *forecaster);
    prospect.forecast = forecaster->speedup(*all);
    prospect.next_limit = forecaster->next_limit(*all);
  } else if (!may_save_more) {
    prospect.ceiling = step_ms / std::max(step_ms - saved_ms, step_ms / 1000);
  }
  return prospect;
}

}  // namespace
}  // namespace forecasts

void add_forecasts(const Training& training, const Options& options, model::Diagnosis& diagnosis) {
  using namespace forecasts;
  model::Outlook& outlook = diagnosis.outlook;
  outlook.settings = applied_settings(training.run);
  outlook.no_forecast = obstacle_to_replay(training);
  if (diagnosis.findings.empty() && !options.what_if) return;

  std::optional<Forecaster> replayed;
  if (outlook.no_forecast.empty()) {
    outlook.replay_error = replayed.emplace(training).error();
    outlook.no_forecast = replayed->fault();
  }
  const Forecaster* forecaster = outlook.no_forecast.empty() ? &*replayed : nullptr;
  const bool can_apply = training.steps.source != "samples";
  for (model::Finding& finding : diagnosis.findings) {
    const Loader* loader = loader_of(finding, training);
    for (model::Fix& fix : finding.fixes) {
      if (forecaster != nullptr && loader != nullptr) refine_workers(fix, *loader, *forecaster);
      if (can_apply) attach_settings(fix, loader, training);
      if (forecaster == nullptr) continue;
      const std::optional<Change> change = change_for(finding, fix, forecaster->replay());
      if (!change) continue;
      fix.forecast = forecaster->speedup(*change);
      if (change->cores)
        fix.summary += fmt::format(" The forecast is for {:.0f} cores.", *change->cores);
    }
  }
  outlook.all_fixes = all_fixes_together(diagnosis, forecaster);
  if (options.what_if)
    outlook.what_if = answer(*options.what_if, training, forecaster, outlook.no_forecast);
  if (training.trace != nullptr || !can_apply) return;
  if (forecaster != nullptr && !forecaster->replay().loaders.empty())
    outlook.workers = worker_curve(*forecaster, 0);
  if (diagnosis.verdict != model::Verdict::Healthy)
    outlook.trials = plan_trials(diagnosis.findings, forecaster);
  outlook.last_trials = plan_last_trials(training);
}

}  // namespace stoker::diagnose

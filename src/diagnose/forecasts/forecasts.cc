#include "diagnose/forecasts/forecasts.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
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
  const std::optional<Change> change = change_for(named, forecaster.replay());
  const int advised = workers_in(named).value_or(0);
  if (advised == 0 || !index || !change || forecaster.training().trace != nullptr) return;
  const int best = best_workers(forecaster, *index, *change);
  const int current = loader.summary.workers;
  if (best == 0 || (best - current) * (advised - current) <= 0) return;
  const std::string old_words = fmt::format("num_workers={}", advised);
  fix.summary.replace(fix.summary.find(old_words), old_words.size(),
                      fmt::format("num_workers={}", best));
}

void attach_settings(Fix& fix, const Loader* loader, const Training& training) {
  if (!fix.set.empty()) return;
  forecast::Settings named = settings_named_in(fix, loader, training);
  const std::optional<int> workers = workers_in(named);
  if (workers && !may_have_workers(*loader, *workers, training)) return;
  fix.changes_results |= forecast::changes_results(named);
  fix.set = std::move(named);
}

// The first fix of every problem.
std::optional<model::Prospect> all_fixes_together(const model::Diagnosis& diagnosis,
                                                  const Forecaster* forecaster) {
  std::optional<Change> all = forecaster == nullptr ? std::nullopt : std::optional(Change{});
  model::Prospect prospect;
  double saved_ms = 0;
  for (const Finding& finding : diagnosis.findings) {
    if (!finding.is_problem() || !finding.cost_ms || finding.fixes.empty()) continue;
    const Fix& fix = finding.fixes.front();
    saved_ms += std::max(fix.saves_at_most_ms.value_or(0), *finding.cost_ms);
    prospect.set.insert(fix.set.begin(), fix.set.end());
    if (!fix.forecast) all.reset();
    if (all) all->add(*change_for(finding, fix, forecaster->replay()));
  }
  if (saved_ms == 0) return std::nullopt;
  const double step_ms = diagnosis.steps->mean_ms;
  if (all) {
    prospect.forecast = forecaster->speedup(*all);
    prospect.next_limit = forecaster->next_limit(*all);
  } else {
    prospect.ceiling = step_ms / std::max(step_ms - saved_ms, step_ms / 1000);
  }
  return prospect;
}

void remark_on_loaders(const WhatIf& question, const Training& training,
                       std::vector<std::string>& remarks) {
  for (const auto& [name, value] : question.settings) {
    const forecast::Key key = forecast::parse_key(name);
    bool is_met = false;
    for (const Loader& loader : training.loaders) {
      const auto& where = loader.summary.where;
      if (!key.loader.empty() &&
          !(where && forecast::addresses(key.loader, where->frame.file, where->frame.line))) {
        continue;
      }
      is_met = true;
      if (key.setting.name != "loader.num_workers") continue;
      const int workers = parse_integer<int>(value).value_or(0);
      const int most = most_workers_that_fit(
          loader, static_cast<int>(loader.summary.prefetch_factor.value_or(2)), training);
      if (!may_have_workers(loader, workers, training))
        remarks.emplace_back("the IterableDataset must first shard by get_worker_info()");
      if (workers > std::max(most, loader.summary.workers))
        remarks.push_back(
            fmt::format("memory and /dev/shm have room for only {}", count_of(most, "worker")));
    }
    if (!is_met && name.starts_with("loader."))
      remarks.push_back(fmt::format("the run has no loader that {} addresses", name));
  }
}

model::Prospect answer(const WhatIf& question, const Training& training,
                       const Forecaster* forecaster, const std::string& obstacle) {
  model::Prospect prospect{question.asked};
  remark_on_loaders(question, training, prospect.remarks);
  if (forecaster == nullptr) {
    prospect.remarks.push_back(obstacle);
    // With all else gone, the model's own work would remain.
    const double least_ms =
        training.device
            ? training.step_ms - training.ledger.total(&Charge::idle_ms)
            : training.ledger.total([](const Charge& charge) {
                return is_model_work(charge.work)
                           ? charge.ms - charge.exposed_ms_in(model::ThreadState::WaitingForCpu)
                           : 0;
              });
    const bool may_speed_model = question.cores || question.settings.contains("threads.torch");
    if (training.costs_are_known() && least_ms > 0 && !may_speed_model)
      prospect.ceiling = training.step_ms / least_ms;
    return prospect;
  }
  const std::optional<Change> change = change_for(question, forecaster->replay());
  if (!change) {
    if (prospect.remarks.empty())
      prospect.remarks.emplace_back(
          "this run cannot show that effect; `stoker compare --run` measures it");
    return prospect;
  }
  prospect.forecast = forecaster->speedup(*change);
  prospect.next_limit = forecaster->next_limit(*change);
  if (question.cores && !training.device && !change->threads)
    prospect.remarks.emplace_back(
        "the model keeps its number of threads, unless you add threads.torch");
  if (training.trace != nullptr)
    prospect.remarks.emplace_back(
        "a trace does not show the cores, so there are taken to be enough");
  const auto reads = [](const auto& each) { return each.second.storage_ms.has_value(); };
  if (question.storage && std::none_of(change->loaders.begin(), change->loaders.end(), reads))
    prospect.remarks.emplace_back(
        "the run did not wait for storage, so it cannot show what slower storage would cost");
  return prospect;
}

// The pace of a rank that does not wait for the others: the wait shows in these buckets.
double own_step_ms(const model::RankSummary& rank, const std::vector<model::RankSummary>& ranks) {
  const auto meeting_ms = [](const model::RankSummary& each) {
    double ms = 0;
    for (const auto& [bucket, own_ms] : each.ledger_ms) {
      if (bucket == model::Bucket::Backward || bucket == model::Bucket::Communication ||
          bucket == model::Bucket::DeviceWait) {
        ms += own_ms;
      }
    }
    return ms;
  };
  double least_ms = meeting_ms(rank);
  for (const model::RankSummary& each : ranks) least_ms = std::min(least_ms, meeting_ms(each));
  return rank.step_ms.value_or(0) - (meeting_ms(rank) - least_ms);
}

void cap(std::optional<model::Speedup>& speedup, double most) {
  if (!speedup || speedup->expected <= most) return;
  const double cut = most / speedup->expected;
  speedup = model::Speedup{most, std::min(std::max(speedup->low * cut, 1.0), most), speedup->high};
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
}

void forecast_for_job(model::Diagnosis& diagnosis) {
  if (!diagnosis.steps || diagnosis.ranks.size() < 2) return;
  for (model::Finding& finding : diagnosis.findings) {
    double slowest_ms = 0;
    for (const model::RankSummary& rank : diagnosis.ranks) {
      const bool is_mended = std::count(finding.ranks.begin(), finding.ranks.end(), rank.rank) > 0;
      // Ranks of this host were replayed together.
      if (!is_mended && rank.host != diagnosis.host_name)
        slowest_ms = std::max(slowest_ms, forecasts::own_step_ms(rank, diagnosis.ranks));
    }
    if (slowest_ms <= 0) continue;
    const double most = std::max(diagnosis.steps->mean_ms / slowest_ms, 1.0);
    for (model::Fix& fix : finding.fixes) forecasts::cap(fix.forecast, most);
    if (&finding == &diagnosis.findings.front() && diagnosis.outlook.all_fixes)
      forecasts::cap(diagnosis.outlook.all_fixes->forecast, most);
  }
}

}  // namespace stoker::diagnose

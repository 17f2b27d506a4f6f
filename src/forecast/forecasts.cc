#include "forecast/forecasts.h"

#include "base/text.h"
#include "forecast/effects.h"
#include "forecast/loader_plan.h"
#include "forecast/trial_plan.h"
#include "model/thresholds.h"

namespace stoker::forecast {
namespace {

using model::Finding;
using model::Fix;
using model::Notice;

// A rule's count of workers is a rough one. Where the replay agrees with its direction, the
// replay's count takes its place.
void refine(model::SetWorkers& workers, const Forecaster& forecaster) {
  const std::optional<int> index = forecaster.replay().index_of(workers.loader.id);
  std::optional<Change> change = change_for(settings::settings_for(workers), forecaster.replay());
  if (workers.count == 0 || !index || !change || !forecaster.facts().machine.cpus) return;
  const int best = best_workers(forecaster, *index, *change);
  if (best > 0 && (best - workers.present) * (workers.count - workers.present) > 0)
    workers.count = best;
  change->loaders[*index].workers = workers.count;
  // Workers cannot hide a slow batch that outlasts their queue.
  for (const auto& [key, depth] : best_settings(forecaster, *index, *change, true)) {
    if (workers.count > workers.present) workers.prefetch = parse_integer<int>(depth);
  }
}

void attach_settings(Fix& fix, const Facts& facts) {
  model::Settings set = settings::settings_for(fix.action);
  fix.changes_results |= settings::changes_results(set);
  for (const auto& [name, value] : set) {
    const settings::Key key = settings::parse_key(name);
    const auto is_reached = [&](const Loader& each) {
      return is_addressed_by(key, each) && each.kind != Loader::Kind::Adopted;
    };
    if (name.starts_with("loader.")
            ? std::ranges::none_of(facts.loaders, is_reached)
            : (name.starts_with("threads.torch") || name.starts_with("model.")) &&
                  !facts.setup.is_pytorch())
      return;
  }
  fix.set = std::move(set);
}

// Workers that were enough for the loop as it is may not be once the other fixes have sped it up.
void add_workers_for_all(Change& all, model::Proposal& proposal, const Forecaster& forecaster) {
  for (auto& [index, own] : all.loaders) {
    const Loader& loader = *forecaster.replay().loaders[index];
    const auto advised =
        proposal.set.find(settings::key_for_loader("loader.num_workers", loader.name.place));
    if (advised == proposal.set.end() || own.workers <= loader.summary.workers) continue;
    const int best = best_workers(forecaster, index, all);
    if (best <= own.workers) continue;
    own.workers = best;
    advised->second = std::to_string(best);
    proposal.remarks.emplace_back(Notice::WithMoreWorkers, best);
  }
}

// The first fix of every problem.
std::optional<model::Proposal> all_fixes_together(const std::vector<Finding>& findings,
                                                  double step_ms, const Forecaster* forecaster) {
  std::optional<Change> all = forecaster == nullptr ? std::nullopt : std::optional(Change{});
  model::Proposal proposal;
  double saved_ms = 0;
  bool may_save_more = false;
  int problems = 0;
  for (const Finding& finding : findings) {
    if (!finding.is_problem() || !finding.cost_ms || finding.fixes.empty()) continue;
    const Fix& fix = finding.fixes.front();
    ++problems;
    saved_ms += std::max(fix.saves_at_most_ms.value_or(0), *finding.cost_ms);
    may_save_more |= finding.may_cost_more;
    proposal.set.insert(fix.set.begin(), fix.set.end());
    if (!fix.forecast) all.reset();
    if (all) all->add(*change_for(fix, forecaster->replay()));
  }
  if (problems == 0) return std::nullopt;
  if (all) {
    if (problems > 1) add_workers_for_all(*all, proposal, *forecaster);
    proposal.forecast = forecaster->speedup(*all);
    proposal.next_limit = forecaster->next_limit(*all);
  } else if (!may_save_more) {
    proposal.ceiling = threshold::ceiling_for(saved_ms, step_ms);
  }
  return proposal;
}

}  // namespace

std::optional<Notice> obstacle_to_replay(const Facts& facts) {
  if (facts.origin == ledger::Origin::Samples) return Notice::SamplesNotReplayed;
  if (!facts.costs_are_known()) return Notice::DeviceNotReplayed;
  const bool few_will_do = facts.steady.window.length() >= threshold::kLongWindow ||
                           facts.origin == ledger::Origin::Trace;
  if (facts.steady.steps < (few_will_do ? threshold::kFewestLongSteps : threshold::kFewestSteps))
    return Notice::TooFewStepsToReplay;
  return std::nullopt;
}

std::optional<model::Proposal> ceiling_of_all_fixes(const std::vector<Finding>& findings,
                                                    double step_ms) {
  return all_fixes_together(findings, step_ms, nullptr);
}

model::Forecasts forecast_fixes(const Facts& facts, const std::vector<const Facts*>& peers,
                                std::vector<Finding>& findings,
                                const std::optional<WhatIf>& question) {
  model::Forecasts forecasts{.obstacle = obstacle_to_replay(facts)};
  std::optional<Forecaster> replayed;
  if (!forecasts.obstacle) {
    forecasts.replay_error = replayed.emplace(facts, peers).error();
    forecasts.obstacle = replayed->obstacle();
  }
  const Forecaster* forecaster = forecasts.obstacle ? nullptr : &*replayed;

  for (Finding& finding : findings) {
    for (Fix& fix : finding.fixes) {
      if (auto* workers = std::get_if<model::SetWorkers>(&fix.action); workers && forecaster)
        refine(*workers, *forecaster);
      attach_settings(fix, facts);
      if (forecaster == nullptr || finding.cause == model::Cause::ThreadOversubscription) continue;
      if (const auto change = change_for(fix, forecaster->replay()))
        fix.forecast = forecaster->speedup(*change);
    }
    // Another way is worth naming only if it gains something.
    const auto loses = [](const Fix& fix) { return fix.forecast && fix.forecast->high <= 1; };
    if (!finding.fixes.empty())
      finding.fixes.erase(std::remove_if(finding.fixes.begin() + 1, finding.fixes.end(), loses),
                          finding.fixes.end());
  }
  forecasts.all_fixes = all_fixes_together(findings, facts.step_ms, forecaster);
  if (question) forecasts.what_if = answer(*question, facts, forecaster);
  if (question && forecasts.obstacle) forecasts.what_if->remarks.push_back(*forecasts.obstacle);
  if (facts.origin != ledger::Origin::Hook) return forecasts;
  if (forecaster != nullptr && !forecaster->replay().loaders.empty())
    forecasts.workers = worker_curve(*forecaster, 0);
  forecasts.trials = plan_trials(findings, forecaster);
  forecasts.last_trials = plan_last_trials(facts);
  return forecasts;
}

}  // namespace stoker::forecast

#include "forecast/other_ranks.h"

#include "forecast/forecaster.h"

namespace stoker::forecast {
namespace {

// The pace of a rank that does not wait for the others: the wait shows in these buckets.
double own_step_ms(const model::RankSummary& rank, const std::vector<model::RankSummary>& ranks) {
  const auto meeting_ms = [](const model::RankSummary& each) {
    using enum model::Bucket;
    double ms = 0;
    for (const auto& [bucket, own_ms] : each.ledger_ms)
      ms += bucket == Backward || bucket == Communication || bucket == DeviceWait ? own_ms : 0;
    return ms;
  };
  return rank.step_ms.value_or(0) -
         (meeting_ms(rank) - meeting_ms(*std::ranges::min_element(ranks, {}, meeting_ms)));
}

void cap(std::optional<model::Speedup>& speedup, double most) {
  if (speedup && speedup->expected > most)
    speedup = {most, std::clamp(speedup->low * most / speedup->expected, 1.0, most), speedup->high};
}

// The forecasts are those of the rank that the report shows, which may be one that only waits.
void adopt_fixes_of_other_ranks(model::Diagnosis& job) {
  const auto problems = std::ranges::count_if(job.findings, &model::Finding::is_problem);
  for (const model::Finding& finding : job.findings) {
    if (!finding.is_problem() || !finding.cost_ms ||
        std::ranges::count(finding.ranks, job.rank) > 0 || finding.fixes.empty())
      continue;
    const model::Fix& first = finding.fixes.front();
    job.forecasts.all_fixes.reset();
    if (problems == 1 && first.forecast) job.forecasts.all_fixes = {first.set, first.forecast};
    for (const model::Fix& fix : finding.fixes) {
      if (!fix.set.empty())
        job.forecasts.trials.insert(job.forecasts.trials.begin(), {fix.set, fix.forecast});
    }
  }
}

}  // namespace

void forecast_waits_for_ranks(std::vector<model::Finding>& findings, double step_ms) {
  for (model::Finding& finding : findings) {
    for (model::Fix& fix : finding.fixes) {
      const model::Speedup most =
          speedup_without_wait(step_ms, fix.saves_at_most_ms.value_or(finding.cost_ms.value_or(0)));
      const auto* edit = std::get_if<model::Edit>(&fix.action);
      const bool cuts_wait =
          edit != nullptr && std::holds_alternative<model::CutWaitForRanks>(edit->effect);
      // A late rank's own fix helps only until another rank is the slowest.
      if (cuts_wait || (fix.forecast && fix.forecast->expected > most.expected))
        fix.forecast = most;
    }
  }
}

void allow_for_other_ranks(model::Diagnosis& job) {
  if (!job.steps) return;
  for (model::Finding& finding : job.findings) {
    double slowest_ms = 0;
    for (const model::RankSummary& rank : job.ranks) {
      if (std::ranges::count(finding.ranks, rank.rank) == 0 && rank.host != job.host_name)
        slowest_ms = std::max(slowest_ms, own_step_ms(rank, job.ranks));
    }
    if (slowest_ms <= 0) continue;
    const double most = std::max(job.steps->mean_ms / slowest_ms, 1.0);
    for (model::Fix& fix : finding.fixes) cap(fix.forecast, most);
    if (&finding == &job.findings.front() && job.forecasts.all_fixes)
      cap(job.forecasts.all_fixes->forecast, most);
  }
  adopt_fixes_of_other_ranks(job);
}

}  // namespace stoker::forecast

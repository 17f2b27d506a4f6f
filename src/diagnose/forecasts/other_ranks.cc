#include <algorithm>

#include "diagnose/forecasts/forecasts.h"

namespace stoker::diagnose {
namespace {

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

// The outlook is that of the rank that speaks for the job, which may be one that only waits.
void adopt_fixes_of_other_ranks(model::Diagnosis& diagnosis) {
  model::Outlook& outlook = diagnosis.outlook;
  const auto problems = std::count_if(diagnosis.findings.begin(), diagnosis.findings.end(),
                                      [](const model::Finding& each) { return each.is_problem(); });
  for (const model::Finding& finding : diagnosis.findings) {
    const bool is_own = std::count(finding.ranks.begin(), finding.ranks.end(), diagnosis.rank) > 0;
    if (!finding.is_problem() || finding.ranks.empty() || is_own || finding.fixes.empty()) continue;
    const model::Fix& first = finding.fixes.front();
    outlook.all_fixes.reset();
    if (problems == 1 && first.forecast) outlook.all_fixes = {first.set, first.forecast};
    for (const model::Fix& fix : finding.fixes) {
      if (!fix.set.empty()) outlook.trials.insert(outlook.trials.begin(), {fix.set, fix.forecast});
    }
  }
}

}  // namespace

void forecast_for_job(model::Diagnosis& diagnosis) {
  if (!diagnosis.steps || diagnosis.ranks.size() < 2) return;
  for (model::Finding& finding : diagnosis.findings) {
    double slowest_ms = 0;
    for (const model::RankSummary& rank : diagnosis.ranks) {
      const bool is_mended = std::count(finding.ranks.begin(), finding.ranks.end(), rank.rank) > 0;
      // Ranks of this host were replayed together.
      if (!is_mended && rank.host != diagnosis.host_name)
        slowest_ms = std::max(slowest_ms, own_step_ms(rank, diagnosis.ranks));
    }
    if (slowest_ms <= 0) continue;
    const double most = std::max(diagnosis.steps->mean_ms / slowest_ms, 1.0);
    for (model::Fix& fix : finding.fixes) cap(fix.forecast, most);
    if (&finding == &diagnosis.findings.front() && diagnosis.outlook.all_fixes)
      cap(diagnosis.outlook.all_fixes->forecast, most);
  }
  adopt_fixes_of_other_ranks(diagnosis);
}

}  // namespace stoker::diagnose

#include "ledger/overhead.h"
#include "rules/input/loading.h"

namespace stoker::rules {

MaybeClaim launch_bound(const Facts& facts) {
  // Gaps that a host which ran ahead would have hidden are no fault of the launches.
  const double all_gaps_ms = facts.ledger.total(&Charge::launch_ms);
  const double cost_ms =
      all_gaps_ms - facts.profiler_ms.value_or(0) - facts.ledger.total(&Charge::blocked_ms);
  if (cost_ms < threshold::kWorthANote * facts.step_ms) return std::nullopt;
  Claim claim(Cause::LaunchBound, scaled(facts.ledger.entries(&Charge::launch_ms), cost_ms));
  claim.where = line_with_most(facts, &Charge::launch_ms);
  claim.show(Clue::Gaps, Ms{cost_ms + facts.profiler_ms.value_or(0)});
  if (facts.trace && facts.trace->launches) {
    claim.show(
        Clue::Kernels, facts.per_step(facts.trace->launches->count),
        std::max(std::lround(ratio(facts.trace->launches->median_kernel, kMicrosecond)), 1L));
  }
  if (facts.trace && !facts.profiler_ms) {
    claim.show(Clue::ProfilerSlowsLaunches);
    if (cost_ms < threshold::kProblem * facts.step_ms) return claim;
    if (cost_ms < threshold::kLaunchBoundUnderProfiler * facts.step_ms)
      claim.impact = Impact::Doubt;
  }
  claim.advise(Advice::FewerKernels);
  claim.advise(Advice::LargerKernels, kChangesResults, kUnknownSaving);
  return claim;
}

// The same fault one level up: calls to TensorFlow or JAX that do less than they cost.
MaybeClaim tiny_calls(const Facts& facts) {
  if (Entries runs = overhead_of(facts, Overhead::BriefRun); !runs.empty()) {
    Claim claim = claim_on_lines(Cause::LaunchBound, facts, std::move(runs));
    claim.take_form(Form::TinyRuns);
    claim.show(Clue::BriefRuns, brief_runs_per_step(facts));
    claim.advise(Advice::OneRun);
    return claim;
  }
  Claim claim = claim_on_lines(Cause::LaunchBound, facts, overhead_of(facts, Overhead::Call));
  for (const Input& input : facts.inputs) {
    if (input.is_price_of_asking()) claim.explains = claim.explains + input.wait;
  }
  if (claim.ms() < threshold::kMostInCalls * facts.step_ms) return std::nullopt;
  claim.take_form(Form::TinyCalls);
  claim.advise(Advice::MoreInEachCall);
  claim.advise(Advice::LargerBatch, kChangesResults, kUnknownSaving);
  return claim;
}

}  // namespace stoker::rules

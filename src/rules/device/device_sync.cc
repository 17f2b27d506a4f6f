#include "rules/rules.h"

namespace stoker::rules {

// A wait for the device costs nothing in itself. It costs the lead that the host would have had.
MaybeClaim device_sync(const Facts& facts) {
  const double blocked_ms = facts.ledger.total(&Charge::blocked_ms);
  const double gaps_ms =
      std::min(facts.ledger.total(&Charge::launch_ms) - facts.profiler_ms.value_or(0), blocked_ms);
  if (gaps_ms <= 0) return std::nullopt;
  Claim claim(Cause::DeviceSync, scaled(facts.ledger.entries(&Charge::launch_ms), gaps_ms));
  // A host that ran ahead would hide these too, and they are too small for findings of their own.
  for (const Work work : {Work::LoaderWait, Work::Python, Work::Logging, Work::Unexplained}) {
    const Entries small = facts.ledger.exposed(work);
    if (total_ms(small) < threshold::kWorthANote * facts.step_ms && !facts.trace)
      claim.explains = claim.explains + small;
  }
  // A large kernel at the end of a pass hides the gaps before it from timing events, not from NVML.
  claim.explains = claim.explains + scaled(facts.ledger.device_work(), facts.unplaced_idle_ms);
  claim.at_most_ms = std::min(threshold::kMostBeyondSeenGaps * gaps_ms, blocked_ms);
  claim.where = line_with_most(facts, &Charge::blocked_ms);
  claim.show(Clue::Blocked, Ms{blocked_ms});
  if (facts.trace && !facts.trace->synchronisations.empty())
    show_tally(claim, Clue::CostliestSynchronisation, facts.trace->synchronisations.front(), facts);
  claim.advise(Advice::KeepOnDevice);
  return claim;
}

}  // namespace stoker::rules

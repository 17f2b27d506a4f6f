#include "rules/rules.h"

namespace stoker::rules {
MaybeClaim swapping(const Facts& facts) {
  const HostSummary& host = facts.machine.host;
  if (host.swapped_in_bytes_per_s.value_or(0) < threshold::kSwappingBytesPerS) return std::nullopt;
  Claim claim(Cause::MemoryPressure);
  if (facts.machine.is_swapped_out)
    claim.explains = facts.ledger.exposed_in_model(ThreadState::WaitingForDisk);
  for (const Input& input : facts.inputs) {
    if (input.loader.is_swapped_out && input.loader.waits_for_disk())
      claim.explains = claim.explains + input.wait;
  }
  claim.show(Clue::SwapRate, Bytes{*host.swapped_in_bytes_per_s},
             Bytes{host.available_bytes.value_or(0)});
  claim.advise(Advice::UseLessMemory);
  return claim;
}

}  // namespace stoker::rules

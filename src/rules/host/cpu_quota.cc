#include "rules/host/cpu_shortage.h"

namespace stoker::rules {

MaybeClaim cpu_quota(const Facts& facts) {
  if (!facts.machine.host.cores || !facts.machine.is_throttled()) return std::nullopt;
  Claim claim(Cause::CpuQuota);
  claim.show(Clue::Quota, facts.machine.host.cores);
  claim.advise(Edit(Advice::RaiseQuota, ChangeHost{.without_quota = true}));
  return with_shortage(std::move(claim), facts, cpu_shortage(facts));
}

}  // namespace stoker::rules

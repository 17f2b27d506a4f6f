#include "rules/host/cpu_shortage.h"

namespace stoker::rules {

MaybeClaim narrow_affinity(const Facts& facts) {
  const HostSummary& host = facts.machine.host;
  if (!host.cores || host.idle_cores_outside.value_or(0) < threshold::kSpareCores)
    return std::nullopt;
  Claim claim(Cause::NarrowAffinity);
  claim.where = facts.program.line_that_sets({"sched_setaffinity", "cpu_affinity"});
  claim.show(Clue::Affinity, std::lround(*host.cores), Cores{*host.idle_cores_outside});
  const double cores = *host.cores + *host.idle_cores_outside;
  claim.advise(Edit({Advice::WidenAffinity, std::lround(cores)}, ChangeHost{cores}));
  return with_shortage(std::move(claim), facts, cpu_shortage(facts));
}

}  // namespace stoker::rules

#include "rules/host/cpu_shortage.h"
#include "rules/input/loading.h"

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

// Some OpenMP builds bind a forked child to one CPU, whatever its parent may use.
MaybeClaim confined_workers(const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  const double waiting = loader.profile.share_in(ThreadState::WaitingForCpu);
  if (!loader.workers_cpus || loader.workers_cpus >= facts.machine.cpus.value_or(0) ||
      waiting < threshold::kWorkersTakingTurns ||
      facts.machine.idle_cores() < threshold::kLargeLine)
    return std::nullopt;
  Claim claim = claim_on_loader(Cause::NarrowAffinity, input, input.wait);
  claim.take_form(Form::ConfinedWorkers);
  if (auto line = facts.program.line_that_sets({"sched_setaffinity", "cpu_affinity"}))
    claim.where = line;
  claim.show(Clue::WorkersAffinity, loader.workers_cpus, facts.machine.cpus,
             Cores{facts.machine.idle_cores()});
  claim.show(Clue::LoadingWaitsForCpu, Share{waiting});
  const double saved_ms = std::min(input.wait_ms, waiting * facts.step_ms);
  claim.advise(Advice::WidenWorkersAffinity, kKeepsResults, saved_ms);
  return claim;
}

}  // namespace stoker::rules

#include "rules/host/cpu_shortage.h"
#include "timeline/host_load.h"

namespace stoker::rules {

MaybeClaim thread_oversubscription(const Facts& facts) {
  const timeline::Machine& machine = facts.machine;
  const int in_torch = facts.setup.torch_threads;
  // Very many threads are costly to count, so a short run may have no count of them.
  const int own =
      machine.busy_threads == 0 && !facts.is_on_device() ? in_torch : machine.busy_threads;
  int workers = 0;
  int per_worker = 0;
  for (const Loader& loader : facts.loaders) {
    workers += loader.summary.workers;
    for (const Process* worker : loader.workers)
      per_worker = std::max(per_worker, timeline::busy_threads_of(*worker, facts.steady.window));
  }
  const int threads = (own + workers * per_worker) * machine.trainers;
  const double cores = machine.host.cores.value_or(threads);
  if (threads <
      threshold::kTooManyThreadsPerCore * std::max<double>(cores, (1 + workers) * machine.trainers))
    return std::nullopt;

  Claim claim(Cause::ThreadOversubscription);
  claim.where = facts.program.only_line_with([](const Name& name) {
    return name.is_called && name.is({"set_num_threads", "setNumThreads", "threadpool_limits"}) &&
           name.operand != "0" && name.operand != "1";
  });
  const bool in_workers = workers * (per_worker - 1) > own - 1;
  claim.show(Clue::BusyThreads, threads, cores, in_workers ? per_worker : own, in_workers);
  const int fitting = std::max(static_cast<int>(cores / machine.trainers) - workers, 1);
  const bool in_other_pools = !in_workers && in_torch > 0 && in_torch <= fitting;
  if (in_other_pools) claim.show(Clue::TorchThreads, in_torch);
  claim.advise(
      in_workers || in_other_pools ? Action(ShrinkThreadPools{in_workers}) : SetThreads{fitting},
      kChangesResults);

  CpuShortage shortage = cpu_shortage(facts, false);
  if (facts.setup.is_pytorch()) {
    // The trainer also sleeps at each operator's end, until the last thread of the pool has had its
    // turn. Or it spins there, which looks like the model's work.
    claim.explains = facts.ledger.exposed_in_model(ThreadState::WaitingForLock);
    claim.may_cost_more = !facts.device && in_torch > 1;
    claim.show(claim.may_cost_more ? Clue::ThreadsSpin : Clue::AllWaits);
  } else if (machine.trainers == 1) {
    // TensorFlow and JAX keep several pools by design, and the loop sleeps while they work.
    shortage.model.clear();
  }
  return with_shortage(std::move(claim), facts, shortage);
}

}  // namespace stoker::rules

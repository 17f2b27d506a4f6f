#include "rules/input/loading.h"

namespace stoker::rules {

MaybeClaim worker_restart(const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  const int workers = loader.summary.workers;
  if (workers == 0 || loader.passes == 0) return std::nullopt;
  Claim claim = claim_on_loader(Cause::WorkerRestart, input, input.restart);
  claim.show(Clue::RestartTime, workers, Ms{claim.ms() / facts.per_step(loader.passes)},
             std::max(loader.batches / loader.passes, 1));
  const ChangeLoader keep_workers{loader.id, ChangeLoader::How::KeepWorkers};
  if (loader.abandons_passes()) {
    claim.take_form(Form::RestartedForEveryBatch);
    if (loader.iterated_at) claim.where = loader.iterated_at;
    claim.advise(Edit(Advice::OneIterator, keep_workers), kChangesResults);
    return claim;
  }
  const double cores = facts.machine.host.cores.value_or(workers);
  const bool some_get_no_batch =
      workers > cores && workers * loader.passes > loader.batches + workers;
  if (workers > threshold::kTooManyWorkersPerCore * cores || some_get_no_batch) {
    const int enough = static_cast<int>(
        std::clamp(std::ceil(loader.fetch_cpu_ms / input.use_ms), 1.0, std::ceil(cores)));
    claim.cause = Cause::TooManyWorkers;
    claim.take_form(Form::StartsTooManyWorkers);
    claim.advise(SetWorkers{loader.name, enough, workers, cores}, kChangesResults);
  }
  if (loader.summary.persistent_workers) {
    claim.advise(Edit(Advice::OneLoader, keep_workers), kChangesResults);
  } else {
    claim.advise(PersistWorkers{loader.name}, kChangesResults);
  }
  if (const double loading_ms = loader.fetch_ms * input.batches_per_step;
      loading_ms < threshold::kMostly * claim.ms())
    claim.advise(SetWorkers{loader.name, 0, workers}, kChangesResults,
                 claim.ms() + input.wait_ms - loading_ms);
  return claim;
}

}  // namespace stoker::rules

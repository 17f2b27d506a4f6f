#include "forecast/loader_alone.h"
#include "rules/input/loading.h"

namespace stoker::rules {

// The workers' fetches cannot account for the wait, so it is the cost of passing batches from one
// process to another.
MaybeClaim costly_handover(const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  const int workers = loader.summary.workers;
  if (workers <= 0 || loader.fetches.empty() || loader.stalls_on_sampled_fetches(input.use_ms))
    return std::nullopt;
  const double wait_ms = input.wait_ms_per_batch();
  const double explained_ms = forecast::wait_with_prefetch_ms(input, loader.prefetch()) +
                              input.first_batch_ms / input.batches_per_step;
  if (explained_ms > (1 - threshold::kWaitRemoved) * wait_ms) return std::nullopt;

  Claim claim = claim_on_loader(Cause::SlowCollate, input, input.wait);
  claim.take_form(Form::CostlyHandover);
  claim.show(Clue::HandoverTime, Ms{loader.fetch_ms / workers}, Ms{wait_ms});
  const ChangeLoader fewer_tensors{loader.id, ChangeLoader::How::FewerTensors};
  const int cores = static_cast<int>(facts.machine.host.cores.value_or(0)) / facts.machine.trainers;
  if (loader.tensors_per_batch >= threshold::kManyTensors) {
    claim.show(Clue::ManyTensors, loader.tensors_per_batch);
    claim.advise(Edit(Advice::JoinTensors, fewer_tensors));
  } else if (loader.fetch_ms < threshold::kMostly * wait_ms) {
    claim.cause = Cause::TooManyWorkers;
    claim.take_form(Form::NeedlessWorkers);
  } else if (!facts.device && cores > 1 && facts.setup.torch_threads >= cores) {
    claim.cause = Cause::CpuContention;
    claim.take_form(Form::NoCpuForHandover);
    claim.advise(SetThreads{std::max(cores - workers, 1), true});
  } else if (loader.profile.cpu_share() * loader.fetch_ms / workers >
             threshold::kMostly * (input.use_ms + wait_ms)) {
    // A worker hands over on a second thread, which its loading keeps from the GIL and the CPU.
    return std::nullopt;
  } else {
    claim.advise(Edit(Advice::SmallerBatches, fewer_tensors));
  }
  if (loader.fetch_ms < wait_ms)
    claim.advise(SetWorkers{loader.name, 0, workers}, kChangesResults,
                 (wait_ms - loader.fetch_ms) * input.batches_per_step);
  return claim;
}

}  // namespace stoker::rules

#include "rules/input/loading.h"

namespace stoker::rules {

// Its threads run no Python, so the kernel's counts of them stand in for samples.
MaybeClaim native_loader(const Facts& facts, const Input& input) {
  if (input.loader.kind != Loader::Kind::Native) return std::nullopt;
  const HostSummary& host = facts.machine.host;
  const int threads = input.loader.native_threads;
  const double own_cores = host.job_cores.value_or(0) - (1 - input.wait_ms / facts.step_ms);
  const double possible_cores = std::min<double>(threads, host.cores.value_or(threads) - 1);
  if (own_cores < threshold::kMostly * possible_cores &&
      host.read_bytes_per_s > threshold::kReadingBytesPerS) {
    Claim claim = claim_on_loader(Cause::SlowStorage, input, input.wait);
    claim.take_form(Form::NativeWaitsForStorage);
    claim.show(Clue::NativeCores, threads, Cores{std::max(own_cores, 0.0)});
    claim.advise(Edit({Advice::ReadInSequence, input.loader.data_path}), kChangesResults);
    return claim;
  }
  const double idle = facts.machine.idle_cores();
  Claim claim =
      claim_on_loader(idle >= 1 ? Cause::TooFewWorkers : Cause::SlowItem, input, input.wait);
  claim.take_form(Form::NativeIsLate);
  claim.show(Clue::NativeThreads, threads, Cores{idle});
  if (idle >= 1 && !input.loader.has_native_twins)
    claim.advise(Edit({Advice::MoreNativeThreads, threads + static_cast<int>(idle)}));
  claim.advise(Advice::LighterNativeLoading);
  return claim;
}

}  // namespace stoker::rules

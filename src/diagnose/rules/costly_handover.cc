#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/rules/prefetch_replay.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

namespace {

// If the trainer's own threads fill the cores, a number of them that would not; else 0.
int spare_threads(const Input& input) {
  const Training& training = input.training;
  const int cores = static_cast<int>(training.host.cores.value_or(0)) / training.trainers_on_host;
  if (training.device || cores < 2 || threads_in_torch(training) < cores) return 0;
  return std::max(cores - input.loader.summary.workers, 1);
}

}  // namespace

// The workers' fetches cannot account for the wait, so it is the cost of passing batches from one
// process to another.
MaybeFinding costly_handover(const Input& input) {
  const Loader& loader = input.loader;
  if (loader.summary.workers <= 0 || loader.fetches.empty()) return std::nullopt;
  const double wait_ms = input.wait_ms_per_batch();
  const double explained_ms =
      replayed_wait_ms(input, prefetch_of(loader)) + input.first_batch_ms / input.batches_per_step;
  if (explained_ms > (1 - threshold::kWaitRemoved) * wait_ms) return std::nullopt;

  model::Finding finding =
      wait_finding("slow-collate", "Batches are costly to pass on from the workers", input);
  finding.evidence = {
      fmt::format("the workers have a batch ready every {}, yet the loop waits {} to receive each",
                  format_ms(loader.fetch_ms / loader.summary.workers), format_ms(wait_ms))};
  const model::Fix no_workers{"Set num_workers=0: loading a batch costs less than handing it over.",
                              true, (wait_ms - loader.fetch_ms) * input.batches_per_step};
  const bool needs_no_workers = loader.fetch_ms < threshold::kMostly * wait_ms;
  if (loader.tensors_per_batch >= threshold::kManyTensors) {
    finding.evidence.push_back(
        fmt::format("each of a batch's {} tensors crosses between processes by itself",
                    format_number(*loader.tensors_per_batch)));
    finding.fixes.push_back(
        {"Have collate_fn join them into a few large tensors.", false, input.wait_ms});
  } else if (needs_no_workers) {
    finding.cause = "too-many-workers";
    finding.title = "Workers cost more than the loading they do";
  } else if (const int threads = spare_threads(input); threads > 0) {
    finding.cause = "cpu-contention";
    finding.title = "Workers wait for a CPU to hand over their batches";
    finding.fixes.push_back(
        {fmt::format("Leave them room with torch.set_num_threads({}), or give the job more cores.",
                     threads),
         false, input.wait_ms});
  } else if (loader.profile.cpu_share() * loader.fetch_ms / loader.summary.workers >
             threshold::kMostly * (input.use_ms + wait_ms)) {
    // A worker hands over on a second thread, which its loading keeps from the GIL and the CPU.
    return std::nullopt;
  } else {
    finding.fixes.push_back(
        {"Send fewer and smaller objects: a few tensors, no lists or strings, and images as uint8.",
         false, input.wait_ms});
  }
  if (loader.fetch_ms < wait_ms) finding.fixes.push_back(no_workers);
  return finding;
}

}  // namespace stoker::diagnose::rules

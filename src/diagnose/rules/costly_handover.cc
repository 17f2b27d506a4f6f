#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

// The workers have time to spare and no slow batches, so the wait is the cost of passing batches
// from one process to another.
MaybeFinding costly_handover(const Input& input) {
  const Loader& loader = input.loader;
  const double wait_ms = input.wait_ms_per_batch();
  if (loader.summary.workers == 0 || loader.fetches.empty() || loader.fetch_ms >= wait_ms)
    return std::nullopt;
  const std::string times = fmt::format("a batch takes {} to load, yet the loop waits {} for each",
                                        format_ms(loader.fetch_ms), format_ms(wait_ms));
  const model::Fix no_workers{"Set num_workers=0: loading a batch costs less than handing it over.",
                              true, (wait_ms - loader.fetch_ms) * input.batches_per_step};
  if (loader.tensors_per_batch >= threshold::kManyTensors) {
    model::Finding finding =
        wait_finding("slow-collate", "Batches are made of many small tensors", input);
    finding.evidence = {
        fmt::format("each of a batch's {} tensors crosses between processes by itself",
                    format_number(*loader.tensors_per_batch)),
        times};
    finding.fixes = {{"Have collate_fn join them into a few large tensors.", false, input.wait_ms},
                     no_workers};
    return finding;
  }
  if (loader.fetch_ms > threshold::kMostly * wait_ms) return std::nullopt;
  model::Finding finding =
      wait_finding("too-many-workers", "Workers cost more than the loading they do", input);
  finding.evidence = {times};
  finding.fixes = {no_workers};
  return finding;
}

}  // namespace stoker::diagnose::rules

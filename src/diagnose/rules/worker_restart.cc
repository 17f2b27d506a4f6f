#include <fmt/core.h>

#include <cmath>

#include "base/units.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

MaybeFinding worker_restart(const Input& input) {
  const Loader& loader = input.loader;
  const model::LoaderSummary& settings = loader.summary;
  if (settings.workers == 0 || loader.passes == 0) return std::nullopt;
  model::Finding finding =
      wait_finding("worker-restart", "The loader's workers keep restarting", input);
  finding.cost_ms = input.restart_ms;
  finding.evidence.push_back(fmt::format(
      "starting and stopping {} takes {}, once every {}", count_of(settings.workers, "worker"),
      format_ms(input.restart_ms / input.training.per_step(loader.passes)),
      count_of(std::max(loader.batches / loader.passes, 1), "batch")));
  const model::Fix persist{
      "Set persistent_workers=True. Workers then stop seeing later changes to the data set object.",
      true, input.restart_ms};

  if (loader.abandons_passes()) {
    finding.title = "The loader is restarted for every batch";
    if (loader.iterated_at) finding.where = loader.iterated_at;
    finding.fixes.push_back({"Make the iterator once, outside the loop, and call next() on it.",
                             true, input.restart_ms});
    return finding;
  }
  const double cores = input.training.host.cores.value_or(settings.workers);
  const bool some_get_no_batch = settings.workers > cores && settings.workers * loader.passes >
                                                                 loader.batches + settings.workers;
  if (settings.workers > threshold::kTooManyWorkersPerCore * cores || some_get_no_batch) {
    const int enough = static_cast<int>(
        std::clamp(std::ceil(loader.fetch_cpu_ms / input.use_ms), 1.0, std::ceil(cores)));
    finding.cause = "too-many-workers";
    finding.title = "The loader starts more workers than it can use";
    finding.fixes.push_back({fmt::format("Set num_workers={} (you have {}, on {} cores).", enough,
                                         settings.workers, format_number(cores)),
                             true, input.restart_ms});
  }
  if (!settings.persistent_workers) {
    finding.fixes.push_back(persist);
  } else {
    finding.fixes.push_back(
        {"Make the DataLoader once, not in every epoch, and run longer passes over it.", true,
         input.restart_ms});
  }
  if (loader.fetch_ms * input.batches_per_step < threshold::kMostly * input.restart_ms) {
    finding.fixes.push_back(
        {"Set num_workers=0: loading costs less than starting workers does.", true,
         input.restart_ms + input.wait_ms - loader.fetch_ms * input.batches_per_step});
  }
  return finding;
}

}  // namespace stoker::diagnose::rules

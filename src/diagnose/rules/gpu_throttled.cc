#include <fmt/core.h>

#include <algorithm>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

MaybeFinding gpu_throttled(const Training& training) {
  if (!training.gpu || training.gpu->throttled_share < threshold::kThrottledGpuShare)
    return std::nullopt;
  const model::GpuSummary& gpu = *training.gpu;
  model::Finding finding{
      "gpu-throttled", fmt::format("GPU {} is slowed down by {}", gpu.gpu.index, gpu.throttled_by)};
  finding.evidence.push_back(
      fmt::format("in {} of the readings{}", format_percent(gpu.throttled_share),
                  gpu.celsius ? fmt::format(", at {:.0f} °C", *gpu.celsius) : ""));
  if (gpu.clock_mhz && gpu.top_clock_mhz) {
    // The other processes' turns are charged to `gpu-shared`.
    const MaybeFinding shared = gpu_shared(training);
    const double computing_ms = training.step_ms - training.ledger.total(&Charge::idle_ms) -
                                (shared ? shared->cost_ms.value_or(0) : 0);
    finding.cost_ms = computing_ms * std::max(1 - ratio(*gpu.clock_mhz, *gpu.top_clock_mhz), 0.0);
    finding.evidence.push_back(
        fmt::format("its clock is at {} of {} MHz; the cost assumes that kernels keep pace with it",
                    format_number(*gpu.clock_mhz), format_number(*gpu.top_clock_mhz)));
  }
  finding.fixes.push_back(
      {"Use another GPU, and have this one's cooling and power checked: nvidia-smi -q -d "
       "PERFORMANCE,POWER.",
       false, finding.cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

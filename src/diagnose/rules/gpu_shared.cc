#include <fmt/core.h>

#include "base/statistics.h"
#include "diagnose/rules/rules.h"

namespace stoker::diagnose::rules {

// While it takes turns with another process, the job's own events show the device as busy.
MaybeFinding gpu_shared(const Training& training) {
  if (!training.gpu || training.gpu->gpu.has_mig || training.gpu->why_not_ours_alone.empty())
    return std::nullopt;
  const model::GpuSummary& gpu = *training.gpu;
  model::Finding finding{"gpu-shared",
                         fmt::format("Other processes use GPU {} too", gpu.gpu.index)};
  double theirs = 0;
  double all = 0;
  bool is_known = true;
  bool all_are_ours = true;
  for (const model::GpuHolder& holder : gpu.holders) {
    all += holder.busy_percent.value_or(0);
    if (holder.pid == training.process.pid || holder.busy_percent.value_or(100) < 1) continue;
    theirs += holder.busy_percent.value_or(0);
    is_known &= holder.busy_percent.has_value() && holder.is_ours.has_value();
    all_are_ours &= holder.is_ours == true;
    if (finding.evidence.size() < 3) finding.evidence.push_back(describe(holder));
  }
  if (finding.evidence.empty()) return std::nullopt;
  if (is_known) {
    finding.cost_ms =
        (training.step_ms - training.ledger.total(&Charge::idle_ms)) * ratio(theirs, all);
  } else {
    finding.evidence.emplace_back(
        "NVML does not give each one's share here, so the cost is not known");
  }
  if (all_are_ours)
    finding.title = fmt::format("Several of the job's processes use GPU {}", gpu.gpu.index);
  finding.fixes.push_back(
      {all_are_ours ? "Give each rank its own GPU, with torch.cuda.set_device(local_rank)."
                    : "Move to a free GPU; `stoker check` shows who is on each.",
       false, finding.cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

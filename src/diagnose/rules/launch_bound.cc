#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

MaybeFinding launch_bound(const Training& training) {
  const double gaps_ms =
      training.ledger.total(&Charge::launch_ms) - cost_of_synchronising_ms(training);
  const double cost_ms = gaps_ms - training.profiler_ms.value_or(0);
  if (cost_ms < threshold::kWorthANote * training.step_ms) return std::nullopt;

  model::Finding finding{"launch-bound", "Kernels finish faster than the host launches them",
                         cost_ms};
  finding.where = line_with_most(training, &Charge::launch_ms);
  finding.evidence.push_back(fmt::format(
      "the device is idle for {} per step between the model's kernels", format_ms(gaps_ms)));
  const model::TraceSummary* trace = training.trace;
  if (trace != nullptr && trace->launches) {
    finding.evidence.push_back(
        fmt::format("{} kernels per step, half of them under {:.0f} µs",
                    format_number(training.per_step(trace->launches->count)),
                    std::max<double>(trace->launches->median_kernel, kMicrosecond) / kMicrosecond));
  }
  if (trace != nullptr && !training.profiler_ms) {
    finding.evidence.emplace_back(
        "the profiler slows every launch, so the cost without it is lower; "
        "`stoker run --trace-steps 5` allows for that");
    if (cost_ms < threshold::kProblem * training.step_ms) return finding;
    if (cost_ms < threshold::kLaunchBoundUnderProfiler * training.step_ms) finding.cost_ms.reset();
  }
  const bool is_pytorch = trace == nullptr || trace->from_pytorch;
  finding.fixes = {
      {is_pytorch
           ? "Launch fewer kernels: torch.compile(model, mode=\"reduce-overhead\"), and an "
             "optimizer with fused=True."
           : "Launch fewer kernels: compile the whole step, with jit_compile=True or jax.jit.",
       false, finding.cost_ms},
      {"Use a larger batch, so that each kernel does more.", true}};
  return finding;
}

}  // namespace stoker::diagnose::rules

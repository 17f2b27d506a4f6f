#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

// A host that ran ahead would hide these too, and they are too small for findings of their own.
double small_chores_ms(const Training& training) {
  double total = 0;
  for (const Work work : {Work::LoaderWait, Work::Python, Work::Logging, Work::Unexplained}) {
    const double ms = exposed_ms(training.ledger.of(work));
    if (ms < threshold::kWorthANote * training.step_ms && training.trace == nullptr) total += ms;
  }
  return total;
}

}  // namespace

double cost_of_synchronising_ms(const Training& training) {
  const double launching_ms =
      training.ledger.total(&Charge::launch_ms) - training.profiler_ms.value_or(0);
  return std::clamp(launching_ms, 0.0, training.ledger.total(&Charge::blocked_ms));
}

// A wait for the device costs nothing in itself. It costs the lead that the host would have had.
MaybeFinding device_sync(const Training& training) {
  const double gaps_ms = cost_of_synchronising_ms(training);
  if (gaps_ms <= 0) return std::nullopt;
  // A large kernel at the end of a pass hides the gaps before it from timing events, not from NVML.
  const double cost_ms = std::min({gaps_ms + small_chores_ms(training) + training.unplaced_idle_ms,
                                   1.5 * gaps_ms, training.ledger.total(&Charge::blocked_ms)});
  model::Finding finding{"device-sync",
                         "The loop waits for the device, which then waits for the loop", cost_ms};
  finding.where = line_with_most(training, &Charge::blocked_ms);
  finding.evidence.push_back(fmt::format(
      "the host is blocked for {} per step, in which it could have queued the next work",
      format_ms(training.ledger.total(&Charge::blocked_ms))));
  if (training.trace != nullptr && !training.trace->synchronisations.empty())
    finding.evidence.push_back("most in " + describe_tally(training.trace->synchronisations.front(),
                                                           training.steady.steps));
  finding.fixes.push_back(
      {"Keep values on the device: add up losses and metrics as tensors and read them every 100 "
       "steps, "
       "use torch.where for branches, and copy from pinned memory with non_blocking=True.",
       false, cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

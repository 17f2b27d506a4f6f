#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

MaybeFinding python_in_step(const Training& training) {
  const Charges charges = training.ledger.of(Work::Python);
  if (charges.empty()) return std::nullopt;
  model::Finding finding =
      finding_for("python-in-step", "Your own code holds up the training loop", training, charges);

  double waiting_ms = 0;
  double reading_ms = 0;
  for (const Charge* charge : charges) {
    waiting_ms += charge->exposed_ms_in(model::ThreadState::Asleep) +
                  charge->exposed_ms_in(model::ThreadState::WaitingForLock);
    reading_ms += charge->exposed_ms_in(model::ThreadState::WaitingForDisk);
  }
  const double cost_ms = *finding.cost_ms;
  std::string advice =
      "Do it for the whole batch in tensor operations, do it less often, or move work on the "
      "data into the Dataset, where workers run it in parallel.";
  if (waiting_ms + reading_ms > threshold::kMostly * cost_ms) {
    finding.evidence.push_back(
        fmt::format("the thread is {} for {} of that time",
                    reading_ms > waiting_ms ? "waiting for storage" : "asleep",
                    format_percent((waiting_ms + reading_ms) / cost_ms)));
    advice = "Take the wait out of the loop: do it less often, or on a background thread.";
  }
  finding.fixes.push_back({advice, false, cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

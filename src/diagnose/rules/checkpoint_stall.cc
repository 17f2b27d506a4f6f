#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

MaybeFinding checkpoint_stall(const Training& training) {
  const Charges charges = training.ledger.of(Work::Checkpoint);
  if (charges.empty()) return std::nullopt;
  model::Finding finding = finding_for(
      "checkpoint-stall", "Training stops while checkpoints are saved", training, charges);
  const double cost_ms = *finding.cost_ms;

  std::string less_often = "Save less often.";
  std::set<int> saving_steps;
  for (const model::Span* save : training.steady_spans(model::SpanKind::Save)) {
    saving_steps.insert(training.steps.step_at(save->start));
  }
  if (!saving_steps.empty()) {
    const double steps_per_save = 1 / training.per_step(saving_steps.size());
    finding.evidence.push_back(fmt::format(
        "it saves in {} of {}, for {} each time", saving_steps.size(),
        count_of(training.steady.steps, "step"), format_ms(total_ms(charges) * steps_per_save)));
    const double affordable_ms = (training.step_ms - cost_ms) * threshold::kWorthANote / 2;
    if (affordable_ms > 0 && cost_ms > affordable_ms) {
      less_often = fmt::format("Save less often: every {} steps would cost under 3%.",
                               format_number(std::ceil(steps_per_save * cost_ms / affordable_ms)));
    }
  }
  finding.fixes.push_back({less_often, false, cost_ms});
  finding.fixes.push_back(
      {"Write in the background, with torch.distributed.checkpoint.async_save or "
       "a thread that saves a copy of the state.",
       false, cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

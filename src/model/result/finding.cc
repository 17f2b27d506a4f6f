#include "model/result/finding.h"

#include <algorithm>

#include "model/thresholds.h"

namespace stoker::model {

Observation<Clue> clue_on(const GpuHolder& holder) {
  const double busy = holder.busy_percent.value_or(0) / 100;
  return {Clue::GpuHolder,
          holder.pid != 0,
          only_if(holder.pid != 0, holder.pid),
          holder.name,
          holder.bytes.has_value(),
          only_if(holder.bytes.has_value(), Bytes{holder.bytes.value_or(0)}),
          only_if(busy > threshold::kRoundsToNothing, Share{busy})};
}

void sort_findings(std::vector<Finding>& findings) {
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::tuple(a.is_fault(), a.is_problem(), a.cost_s, a.cost_ms) >
           std::tuple(b.is_fault(), b.is_problem(), b.cost_s, b.cost_ms);
  });
}

}  // namespace stoker::model

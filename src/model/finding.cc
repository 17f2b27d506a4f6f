#include "model/finding.h"

#include <algorithm>

namespace stoker::model {

void sort_findings(std::vector<Finding>& findings) {
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::pair(a.is_fault(), a.cost_ms) > std::pair(b.is_fault(), b.cost_ms);
  });
}

}  // namespace stoker::model

#include <algorithm>

#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose::rules {

MaybeFinding op_on_cpu(const Training& training) {
  constexpr std::size_t kMostOperatorsNamed = 3;
  if (training.trace == nullptr || training.trace->cpu_operators.empty()) return std::nullopt;
  const double cost_ms = training.ledger.total(&Charge::cpu_operator_ms);
  model::Finding finding{"op-on-cpu", "Operators run on the CPU while the device waits", cost_ms};
  finding.where = line_with_most(training, &Charge::cpu_operator_ms);
  const std::vector<model::Tally>& operators = training.trace->cpu_operators;
  for (std::size_t i = 0; i < std::min(operators.size(), kMostOperatorsNamed); ++i)
    finding.evidence.push_back(describe_tally(operators[i], training.steady.steps));
  finding.fixes.push_back(
      {"Create or move their inputs onto the device, or, if they work on the data alone, move them "
       "into the loader.",
       true, cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

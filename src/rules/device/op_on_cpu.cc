#include "rules/rules.h"

namespace stoker::rules {

MaybeClaim op_on_cpu(const Facts& facts) {
  if (!facts.trace || facts.trace->cpu_operators.empty()) return std::nullopt;
  Claim claim(Cause::OpOnCpu, facts.ledger.entries(&Charge::cpu_operator_ms));
  claim.where = line_with_most(facts, &Charge::cpu_operator_ms);
  for (const Tally& tally : facts.trace->cpu_operators) {
    if (claim.evidence.size() < threshold::kMostNamed)
      show_tally(claim, Clue::CpuOperator, tally, facts);
  }
  claim.advise(Advice::MoveInputs, kChangesResults);
  return claim;
}

}  // namespace stoker::rules

#include "rules/rules.h"

namespace stoker::rules {

// Evaluation is wanted work, so it is no problem and has no cost; but no other fix can beat it.
MaybeClaim frequent_evaluation(const Facts& facts) {
  const double ms = facts.ledger.by_bucket(&Charge::ms)[Bucket::Evaluation];
  if (ms <= threshold::kMostly * facts.step_ms) return std::nullopt;
  Claim claim(Cause::FrequentEvaluation);
  claim.impact = Impact::Note;
  claim.take_form(Form::ShareOfEvaluation, Share{ms / facts.step_ms});
  for (const Loader& loader : facts.loaders) {
    if (loader.summary.training || loader.passes == 0 || claim.where) continue;
    claim.where = loader.iterated_at;
    claim.show(Clue::EvaluationPasses, loader.passes, facts.steady.steps);
  }
  claim.advise(Advice::EvaluateLess, kKeepsResults, ms);
  return claim;
}

}  // namespace stoker::rules

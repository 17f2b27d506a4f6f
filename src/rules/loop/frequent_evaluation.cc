#include "ledger/whole_run.h"
#include "rules/rules.h"

namespace stoker::rules {

namespace {

// The outermost line that only evaluation runs through.
std::optional<Location> line_that_evaluates(const Facts& facts) {
  const auto evaluates = [](const Charge& each) {
    return bucket_of(each.work, each.evaluating) == Bucket::Evaluation;
  };
  std::set<const Frame*> training;
  for (const Charge& charge : facts.ledger.charges()) {
    if (evaluates(charge) || charge.work != Work::Backward) continue;
    for (const Frame* frame : facts.stack_of(charge)) training.insert(frame);
  }
  std::map<const Frame*, double> lines;
  for (const Charge* charge : facts.ledger.where(evaluates)) {
    const Stack stack = facts.stack_of(*charge);
    const auto own = std::ranges::find_if(stack, [&](const Frame* frame) {
      return is_user_file(frame->file) && !training.contains(frame);
    });
    if (own != stack.end()) lines[*own] += charge->ms;
  }
  if (lines.empty()) return std::nullopt;
  return facts.program.locate(*largest_first(lines).front().first);
}

// One that only its function's name gives away has no bounds, so the steps with any are counted.
double count_evaluations(const Facts& facts) {
  std::set<StackId> named;
  for (const Charge& charge : facts.ledger.charges()) {
    if (charge.work == Work::Evaluation) named.insert(charge.stack);
  }
  std::set<int> steps;
  for (const Sample* sample : facts.steady_samples()) {
    if (named.contains(sample->stack) && !facts.steps.evaluation.contains(sample->time))
      steps.insert(facts.steps.step_at(sample->time));
  }
  const bool is_part_of_step = steps.size() > threshold::kMostly * facts.steady.steps;
  return facts.steps.evaluation.within(IntervalSet({facts.steady.window})).parts().size() +
         (is_part_of_step ? 0 : steps.size());
}

}  // namespace

// Evaluation is wanted work, so once an epoch it is no problem; but no other fix can beat it.
MaybeClaim frequent_evaluation(const Facts& facts) {
  const double ms = facts.ledger.by_bucket(&Charge::ms)[Bucket::Evaluation];
  if (ms <= threshold::kMostly * facts.step_ms) return std::nullopt;
  Claim claim(Cause::FrequentEvaluation);
  const double times = count_evaluations(facts);
  const double epochs = ratio(facts.steady.steps, steps_per_epoch(facts).value_or(0));
  const bool is_frequent = times > 1 + threshold::kEvaluationsOfAnEpoch * epochs;
  claim.impact = is_frequent ? Impact::Slowdown : Impact::Note;
  claim.is_outside_step = true;
  claim.take_form(Form::ShareOfEvaluation, Share{ms / facts.step_ms});
  for (const Loader& loader : facts.loaders) {
    if (loader.summary.training || loader.passes == 0 || claim.where) continue;
    claim.where = loader.iterated_at;
    claim.show(Clue::EvaluationPasses, loader.passes, facts.steady.steps);
  }
  if (!claim.where) claim.where = line_that_evaluates(facts);
  claim.cost_s = ms * steps_in_whole_run(facts) / 1000;
  claim.advise(Advice::EvaluateLess, kKeepsResults, ms);
  return claim;
}

}  // namespace stoker::rules

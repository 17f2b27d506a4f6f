#include "rules/rules.h"

namespace stoker::rules {
namespace {

using timeline::Recompilation;

// Several of TensorFlow's or JAX's functions may have been compiled twice. The one at fault is the
// costliest.
Recompilation recompilation_at_fault(const Facts& facts) {
  std::map<std::int64_t, Nanos> time;
  for (const Span* span : facts.steady_spans(SpanKind::Compile))
    time[span->subject] += span->length();
  const auto costliest = largest_first(time);
  Recompilation latest;
  for (const Recompilation& each : facts.setup.recompilations) {
    if (facts.setup.is_pytorch() || (!costliest.empty() && each.id == costliest.front().first))
      latest = each;
  }
  return latest;
}

Advice advice_on(Recompilation::Change change) {
  using enum Recompilation::Change;
  switch (change) {
    case Graph: return Advice::BuildGraphOnce;
    case Shape: return Advice::FixShapes;
    case Value: return Advice::PassAsTensor;
    case Unknown: break;
  }
  return Advice::CompileOnce;
}

}  // namespace

MaybeClaim recompilation(const Facts& facts) {
  Claim claim = claim_on_lines(Cause::Recompilation, facts, facts.ledger.exposed(Work::Compile));
  const bool gave_up = facts.steady.compiler_gave_up;
  claim.evidence.clear();
  claim.take_form(Form::KeepsRecompiling, facts.setup.framework);
  if (gave_up && claim.ms() < threshold::kWorthANote * facts.step_ms) {
    claim.take_form(Form::CompilerGaveUp);
    claim.impact = Impact::Note;
  } else if (facts.origin != Origin::Trace) {
    claim.show(Clue::Compilations, facts.steady_spans(SpanKind::Compile).size(),
               facts.steady.steps);
  }
  const Recompilation latest = recompilation_at_fault(facts);
  if (latest.where) claim.where = facts.program.locate(latest.where);
  if (!latest.guard.empty())
    claim.show(Clue::Guard, latest.function, shorten(latest.guard, threshold::kLongestQuote));
  if (gave_up) claim.show(Clue::AtRecompileLimit);
  // A compiler that gave up costs more than it shows.
  claim.advise(Edit(advice_on(latest.change), gave_up ? Effect() : CutWork{Bucket::Compile}));
  return claim;
}

}  // namespace stoker::rules

#include "ledger/overhead.h"
#include "rules/rules.h"

namespace stoker::rules {

MaybeClaim eager_step(const Facts& facts) {
  Claim claim = claim_on_lines(Cause::EagerStep, facts, overhead_of(facts, Overhead::Dispatch));
  if (claim.explains.empty()) return std::nullopt;
  Advice advice = Advice::MoveIntoCompiledStep;
  if (facts.setup.eager_gradient) {
    claim.take_form(Form::WhollyEager);
    claim.evidence = {{Clue::Dispatching, Ms{claim.ms()}}};
    const auto setting =
        facts.program.line_that_sets({"run_eagerly", "run_functions_eagerly", "disable_jit"});
    claim.where = setting.value_or(facts.program.locate(*facts.setup.eager_gradient));
    advice = setting ? Advice::StopRunningEagerly : Advice::CompileStep;
  }
  // Compiling reorders sums, and runs any Python in the step only once.
  claim.advise(advice, kChangesResults, kUnknownSaving);
  return claim;
}

}  // namespace stoker::rules

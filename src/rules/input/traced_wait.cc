#include "rules/input/loading.h"

namespace stoker::rules {

// A trace shows how long the loop waits for batches, and not what the workers do meanwhile.
MaybeClaim traced_wait(const Facts& facts, const Input& input) {
  if (input.loader.kind != Loader::Kind::Traced) return std::nullopt;
  const bool has_workers = input.loader.summary.workers > 0;
  Claim claim =
      *claim_on_work(has_workers ? Cause::SlowItem : Cause::TooFewWorkers, facts, Work::LoaderWait);
  claim.evidence.insert(
      claim.evidence.begin(),
      {Clue::TracedWait, Ms{total_ms(facts.ledger.of(Work::LoaderWait))}, has_workers});
  if (!has_workers) {
    claim.take_form(Form::LoopLoadsItself);
    claim.advise(SetWorkers{input.loader.name, threshold::kWorkersForUnseenCores}, kChangesResults);
    return claim;
  }
  claim.take_form(Form::WaitsForInput);
  claim.show(Clue::TraceHidesWorkers);
  claim.advise(Advice::RunUnderStoker);
  if (!facts.setup.is_pytorch()) claim.advise(Advice::ParallelPipeline);
  return claim;
}

}  // namespace stoker::rules

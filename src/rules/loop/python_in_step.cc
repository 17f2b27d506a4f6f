#include "attribution/activities.h"
#include "rules/rules.h"

namespace stoker::rules {

MaybeClaim python_in_step(const Facts& facts) {
  // What Python does for an evaluation is part of that.
  const auto in_step = [](const Charge& each) {
    return each.work == Work::Python && !each.evaluating;
  };
  const ledger::Charges charges = facts.ledger.where(in_step);
  if (charges.empty()) return std::nullopt;
  MaybeClaim claim = claim_on_charges(Cause::PythonInStep, facts, in_step);
  double asleep_ms = 0;
  double reading_ms = 0;
  for (const Charge* charge : charges) {
    asleep_ms += charge->exposed_ms_in(ThreadState::Asleep) +
                 charge->exposed_ms_in(ThreadState::WaitingForLock);
    reading_ms += charge->exposed_ms_in(ThreadState::WaitingForDisk);
  }
  double environment_ms = 0;
  for (const LedgerEntry& entry : claim->explains)
    environment_ms +=
        attribution::steps_environment(facts.stack_of(*entry.charge), facts.program) ? entry.ms : 0;
  if (environment_ms >= threshold::kLargeLine * claim->ms() && environment_ms > 0) {
    const bool is_in_turn =
        !facts.program.lines_with([](const Name& name) { return name.is({"SyncVectorEnv"}); })
             .empty();
    claim->advise(
        Edit({Advice::StepEnvironmentsAtOnce, Share{environment_ms / facts.step_ms}, is_in_turn}),
        kKeepsResults, environment_ms);
    return claim;
  }
  Advice advice = facts.has_data_loader()                             ? Advice::VectoriseOrLoad
                  : facts.setup.is_pytorch() || facts.loaders.empty() ? Advice::VectoriseInLoop
                                                                      : Advice::Vectorise;
  if (const double waiting = ratio(asleep_ms + reading_ms, claim->ms());
      waiting > threshold::kMostly) {
    claim->show(Clue::ThreadWaits, reading_ms > asleep_ms, Share{waiting});
    advice = Advice::WaitElsewhere;
  }
  claim->advise(Edit(advice, CutWork{Bucket::UserCode}));
  add_own_collections(*claim, facts);
  return claim;
}

}  // namespace stoker::rules

#include "rules/rules.h"

namespace stoker::rules {

MaybeClaim python_in_step(const Facts& facts) {
  MaybeClaim claim = claim_on_work(Cause::PythonInStep, facts, Work::Python);
  if (!claim) return claim;
  double asleep_ms = 0;
  double reading_ms = 0;
  for (const Charge* charge : facts.ledger.of(Work::Python)) {
    asleep_ms += charge->exposed_ms_in(ThreadState::Asleep) +
                 charge->exposed_ms_in(ThreadState::WaitingForLock);
    reading_ms += charge->exposed_ms_in(ThreadState::WaitingForDisk);
  }
  Advice advice = facts.has_data_loader() || facts.setup.is_pytorch() ? Advice::VectoriseOrLoad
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

#include "rules/rules.h"

namespace stoker::rules {

MaybeClaim gil_contention(const Facts& facts) {
  if (facts.ledger.of(Work::GilWait).empty()) return std::nullopt;
  const Work work = work_of_helpers(facts.gil_holders, facts.stacks);
  const Cause cause = work == Work::Checkpoint ? Cause::CheckpointStall
                      : work == Work::Logging  ? Cause::LoggingStall
                                               : Cause::PythonInStep;
  Claim claim(cause, facts.ledger.exposed(Work::GilWait));
  claim.take_form(Form::GilContention);
  const LoadingProfile::Line& line = facts.gil_holders.lines.front();
  if (line.user != nullptr) claim.where = facts.program.locate(*line.user);
  claim.show(Clue::GilHolder, Share{line.share}, attribution::library_place(line.stack));
  claim.show(Clue::GivesUpGil);
  claim.advise(Advice::MoveIntoProcess);
  return claim;
}

}  // namespace stoker::rules

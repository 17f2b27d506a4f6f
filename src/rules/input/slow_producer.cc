#include "rules/input/loading.h"

namespace stoker::rules {

// No fetch was timed, so the gains are ceilings.
MaybeClaim slow_producer(const Facts& facts) {
  Claim claim(Cause::SlowItem, facts.ledger.exposed(Work::ProducerWait));
  const std::vector<CostlyLine> waiting = costly_lines(claim.explains);
  if (waiting.empty()) return std::nullopt;
  const LoadingProfile& profile = facts.producers;
  const LoadingLine& line = profile.lines.front();
  claim.where = facts.program.locate(*line.user);
  claim.show(Clue::ProducersLine, Share{line.share}, attribution::library_place(line.stack));
  claim.show(Clue::WaitsForProducers, facts.program.locate(*waiting.front().user));
  if (profile.share_in(ThreadState::WaitingForDisk) > threshold::kMostly) {
    claim.cause = Cause::SlowStorage;
    claim.take_form(Form::ProducersWaitForStorage);
    claim.advise(Advice::MoreReadsInFlight, kChangesResults);
  } else if (profile.cpu_share() < threshold::kMostly) {
    claim.cause = Cause::TooFewWorkers;
    claim.take_form(Form::ProducersWait);
    claim.advise(Advice::MoreProducers, kChangesResults);
  } else {
    claim.take_form(Form::SlowProducers);
    claim.advise(Advice::CheaperLine, kChangesResults);
    claim.advise(Advice::ProduceAhead, kChangesResults);
  }
  return claim;
}

}  // namespace stoker::rules

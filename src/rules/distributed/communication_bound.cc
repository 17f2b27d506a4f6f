#include "rules/distributed/distributed.h"

namespace stoker::rules {

Finding communication_bound(Job job, const RankWaits& waits) {
  const CollectiveTime& time = job[waits.typical].collectives;
  Finding finding{
      .cause = Cause::CommunicationBound, .where = time.where, .cost_ms = waits.transfer_ms};
  if (time.is_exact) finding.show(Clue::ExposedCollectives, Ms{time.total_ms});
  finding.show(waits.meetings > 0 ? Clue::TransferAlone
               : time.is_exact    ? Clue::TransferAndWait
                                  : Clue::LeastOnEveryRank);
  for (const Rank& rank : job) finding.ranks.push_back(rank.diagnosis.rank);
  if (time.is_pipeline) {
    finding.take_form(Form::PipelineBubble);
    finding.advise(Advice::MoreMicrobatches);
    return finding;
  }
  if (time.sends_objects) {
    finding.advise(Advice::SendTensors);
    return finding;
  }
  if (std::lround(time.reductions_per_step) > 1) {
    finding.take_form(Form::ReducesEveryBatch);
    finding.show(Clue::Reductions, time.reductions_per_step);
    finding.advise(Edit(Advice::NoSync, CutWaitForRanks{}), kChangesResults,
                   waits.transfer_ms * (1 - 1 / time.reductions_per_step));
  }
  const bool crosses_a_link = std::ranges::any_of(job, [&](const Rank& rank) {
    return rank.diagnosis.host_name != job.front().diagnosis.host_name || rank.diagnosis.exposed_ms;
  });
  finding.advise(crosses_a_link ? Advice::CheckLink : Advice::LeaveCoresFree);
  finding.advise(Advice::CommunicateLess, kChangesResults);
  return finding;
}

}  // namespace stoker::rules

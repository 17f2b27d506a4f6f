#include "rules/model/model_rules.h"

namespace stoker::rules {

MaybeClaim memory_layout(const Facts& facts) {
  const bool is_first = facts.survey.channels_first_share > threshold::kMostly;
  MaybeClaim claim = claim_on_operators(Cause::MemoryLayout, facts, [&](const OperatorGroup& each) {
    return facts.device ? each.layout_ms > 0 : is_first && each.kind == OperatorKind::Convolution;
  });
  if (!claim) return claim;
  if (facts.survey.called_at) claim->where = facts.program.locate(facts.survey.called_at);
  claim->show(Clue::ChannelsFirst);
  claim->advise(Edit(Advice::UseChannelsLast, ChangeModel{How::ChannelsLast}), kChangesResults);
  return claim;
}

}  // namespace stoker::rules

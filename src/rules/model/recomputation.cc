#include "rules/model/model_rules.h"

namespace stoker::rules {

MaybeClaim recomputation(const Facts& facts) {
  const timeline::Survey& survey = facts.survey;
  if (survey.checkpointed_share == 0 || !facts.account) return std::nullopt;
  // About every other tensor that the forward pass reads or writes is kept, and each twice over.
  double needed = 0;
  for (const OperatorGroup& each : facts.account->groups)
    needed += each.phase == Bucket::Forward ? each.bytes.value_or(0) / 2 : 0;
  needed *= survey.checkpointed_share / std::max(survey.batches, 1.0);
  const std::optional<double> free = spare_memory(facts);
  if (!free || needed > threshold::kMostly * *free ||
      (needed == 0 && survey.used_share.value_or(1) > threshold::kLittleMemoryUsed))
    return std::nullopt;
  Claim claim(Cause::Recomputation);
  claim.where = facts.program.locate(survey.checkpointed_at);
  if (facts.setup.trainer ||
      !facts.program.names_at(survey.checkpointed_at.value_or(Frame{})).use({"checkpoint"}))
    point_at_argument(claim, facts, {"gradient_checkpointing", "gradient_checkpointing_enable"});
  claim.show(Clue::Recomputes, Share{survey.checkpointed_share}, only_if(needed > 0, Bytes{needed}),
             Bytes{*free});
  claim.advise(Edit({Advice::KeepActivations, style_of(facts) == Style::Trainer},
                    ChangeModel{How::KeepActivations}));
  return claim;
}

}  // namespace stoker::rules

#include "rules/model/model_rules.h"

namespace stoker::rules {

MaybeClaim unfused_attention(const Facts& facts) {
  const auto is_on_scores = [](const OperatorGroup& each) { return each.is_on_scores; };
  MaybeClaim claim = claim_on_operators(Cause::UnfusedAttention, facts, is_on_scores);
  if (!claim) return claim;
  const OperatorGroup& softmax = costliest(facts, [](const OperatorGroup& each) {
    return each.is_on_scores && each.kind == OperatorKind::Softmax && each.phase == Bucket::Forward;
  });
  if (softmax.place) claim->where = facts.program.locate(softmax.place);
  if (!softmax.operands.empty())
    claim->show(Clue::ScoreMatrix, softmax.operands.front().size_from_end(1),
                softmax.operands.front().size_from_end(0));
  // The CPU's fused kernel has no dropout.
  const bool drops = !facts.device && facts.account.value().total_ms([](const OperatorGroup& each) {
    return each.is_on_scores && contains(each.name, "bernoulli");
  }) > 0;
  const bool fell_back = contains(softmax.within, "scaled_dot_product");
  if (fell_back) claim->take_form(Form::MathAttention);
  const Advice advice = drops                                   ? Advice::NoAttentionDropout
                        : fell_back                             ? Advice::AllowFusedAttention
                        : softmax.layer == "MultiheadAttention" ? Advice::NeedNoWeights
                                                                : Advice::UseFusedAttention;
  claim->advise(
      Edit({advice,
            advice == Advice::NoAttentionDropout ? fell_back : style_of(facts) == Style::Trainer},
           ChangeModel{How::FuseAttention}),
      kChangesResults);
  return claim;
}

}  // namespace stoker::rules

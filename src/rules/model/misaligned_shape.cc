#include "rules/model/model_rules.h"

namespace stoker::rules {

MaybeClaim misaligned_shape(const Facts& facts) {
  const auto is_misaligned = [](const OperatorGroup& each) {
    return misaligned_size(each).has_value();
  };
  // Only tensor cores mind.
  if (!facts.device || !facts.account || !facts.account->peak || facts.account->peak->float16 == 0)
    return std::nullopt;
  MaybeClaim claim = claim_on_operators(Cause::MisalignedShape, facts, is_misaligned);
  if (!claim) return claim;
  constexpr std::int64_t kBestMultiple = 64;
  const std::int64_t size = misaligned_size(costliest(facts, is_misaligned)).value_or(0);
  claim->take_form(Form::MisalignedSize, size);
  claim->advise(Edit({Advice::RoundSizeUp, size, (size / kBestMultiple + 1) * kBestMultiple,
                      style_of(facts) == Style::Trainer},
                     ChangeModel{How::AlignShapes}),
                kChangesResults);
  return claim;
}

}  // namespace stoker::rules

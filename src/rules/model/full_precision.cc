#include "rules/model/model_rules.h"

namespace stoker::rules {

MaybeClaim full_precision(const Facts& facts) {
  const std::optional<ChangeModel> change = forecast::best_precision(facts);
  if (!change) return std::nullopt;
  const bool is_double = change->type == NumberType::Float32;
  MaybeClaim claim =
      claim_on_operators(Cause::FullPrecision, facts, [&](const OperatorGroup& each) {
        return is_double ? each.type == NumberType::Float64 : multiplies_matrices(each.kind);
      });
  if (!claim) return claim;
  const Style style = style_of(facts);
  const auto makes_doubles = [](const Name& name) {
    return name.is({".double", "float64", "jax_enable_x64", "set_floatx"});
  };
  // The whole forward pass changes, so its line is where the model is called.
  if (facts.survey.called_at) claim->where = facts.program.locate(facts.survey.called_at);
  if (is_double) {
    claim->take_form(Form::DoublePrecision);
    if (const auto lines = facts.program.lines_with(makes_doubles); !lines.empty())
      claim->where = facts.program.locate(lines.front());
    claim->advise(Edit({Advice::UseFloat32, style}, *change), kChangesResults);
    return claim;
  }
  point_at_trainer(*claim, facts);
  const Peak& peak = facts.account.value().peak.value();
  claim->show(Clue::FasterType, peak.device, ratio(peak.flops(change->type), peak.float32),
              change->type == NumberType::Bfloat16);
  claim->advise(
      Edit({change->type == NumberType::Bfloat16 ? Advice::UseBfloat16 : Advice::UseFloat16, style,
            only_if(style == Style::Loop, facts.device.has_value())},
           *change),
      kChangesResults);
  if (peak.tf32 > peak.float32 && facts.setup.is_pytorch() && !facts.survey.allows_tf32_products)
    claim->advise(Edit({Advice::UseTf32, style == Style::Trainer},
                       ChangeModel{How::Precision, 0, NumberType::Tf32}),
                  kChangesResults);
  return claim;
}

}  // namespace stoker::rules

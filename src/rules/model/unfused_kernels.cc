#include "rules/model/model_rules.h"

namespace stoker::rules {

MaybeClaim unfused_kernels(const Facts& facts) {
  if (facts.survey.is_compiled || !facts.setup.is_pytorch() || !facts.account ||
      std::ranges::count(facts.account->groups, OperatorKind::Compiled, &OperatorGroup::kind) > 0)
    return std::nullopt;
  const auto is_chained = [](const OperatorGroup& each) {
    return can_be_fused(each.kind) && each.chained_calls > 0;
  };
  MaybeClaim claim = claim_on_operators(Cause::UnfusedKernels, facts, is_chained);
  if (!claim) return claim;
  double calls = 0;
  for (const OperatorGroup& each : facts.account->groups)
    calls += is_chained(each) ? each.chained_calls : 0;
  const double seconds = forecast::compile_seconds(*facts.account);
  const double saved_ms = forecast::saved_in_model_ms(facts, {{How::Compile}});
  const double steps_to_repay = std::ceil(ratio(1000 * seconds, saved_ms));
  claim->show(Clue::ChainedCalls, std::round(calls));
  claim->show(Clue::CompilingRepays, Seconds{seconds}, steps_to_repay,
              only_if(facts.has_ended, static_cast<double>(facts.steps.ends.size())));
  // A job that has ended shows how many steps would share the cost of compiling.
  const double share_ms = facts.has_ended ? 1000 * seconds / facts.steps.ends.size() : 0;
  claim->advise(Edit({Advice::Compile, style_of(facts)}, ChangeModel{How::Compile, share_ms}),
                kChangesResults);
  claim->advise(Edit(Advice::FuseByHand, ChangeModel{How::FuseByHand}), kChangesResults);
  if (share_ms > threshold::kMostly * saved_ms) std::swap(claim->fixes[0], claim->fixes[1]);
  return claim;
}

}  // namespace stoker::rules

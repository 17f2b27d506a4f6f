#include "rules/model/model_rules.h"

namespace stoker::rules {

MaybeClaim slow_optimizer(const Facts& facts) {
  const std::vector<timeline::OptimizerFacts>& known = facts.survey.optimizers;
  const auto is_update = [](const OperatorGroup& each) {
    return each.phase == Bucket::Optimizer && !contains(each.name, "_fused_");
  };
  MaybeClaim claim = claim_on_operators(Cause::SlowOptimizer, facts, is_update);
  if (!claim || (known.empty() && !facts.trace) ||
      std::ranges::any_of(known, [](const auto& each) { return each.is_fused || !each.can_fuse; }))
    return std::nullopt;
  for (const timeline::OptimizerFacts& each : known)
    claim->show(Clue::UpdatesTensors, each.kind, each.tensors, each.elements);
  claim->advise(Edit({Advice::FuseOptimizer, style_of(facts) == Style::Trainer},
                     ChangeModel{How::FuseOptimizer}),
                kChangesResults);
  return claim;
}

// An update, a clip or an average that the script itself makes for each tensor. What it costs is
// the host's time for so many calls.
MaybeClaim tensor_by_tensor(const Facts& facts) {
  if (!facts.account || facts.account->basis != Basis::Measured) return std::nullopt;
  std::map<Frame, std::pair<double, double>> lines;  // The calls, and their time.
  std::set<Frame> learning;
  for (const OperatorGroup& each : facts.account->groups) {
    if (!each.place || each.phase == Bucket::Optimizer) continue;
    if (each.phase == Bucket::Backward || !each.module.empty()) learning.insert(*each.place);
    lines[*each.place].first += can_be_fused(each.kind) ? each.calls : 0;
    lines[*each.place].second += each.ms;
  }
  std::erase_if(lines, [&](const auto& line) {
    const auto& [place, total] = line;
    const attribution::Script& script = facts.program.script(place.file);
    const auto walks_parameters = [&](const attribution::Statement* each) {
      return script.names_in(each->first, each->last)
          .use({"parameters", "named_parameters", "state_dict", "params", "param_groups"});
    };
    return learning.contains(place) || total.first < threshold::kManySmallCalls ||
           std::ranges::none_of(script.statements_around(place.line), walks_parameters);
  });
  if (lines.empty()) return std::nullopt;
  double calls = 0;
  double operators_ms = 0;
  for (const auto& [place, total] : lines) {
    calls += total.first;
    operators_ms += total.second;
  }
  Claim claim = claim_on_lines(Cause::SlowOptimizer, facts, facts.ledger.entries([&](auto& each) {
    return each.user != nullptr && lines.contains(*each.user) ? each.exposed_ms : 0;
  }));
  if (operators_ms > calls * threshold::kSmallOperatorMs) return std::nullopt;
  claim.take_form(Form::TensorByTensor);
  claim.show(Clue::SmallCalls, std::round(calls));
  claim.advise(Advice::UseForeach);
  return claim;
}

}  // namespace stoker::rules

#include "rules/model/model_rules.h"

namespace stoker::rules {

Style style_of(const Facts& facts) {
  if (facts.setup.trainer == TrainerLibrary::Lightning) return Style::Lightning;
  if (facts.setup.trainer == TrainerLibrary::HuggingFace) return Style::Trainer;
  if (facts.setup.is_pytorch() && facts.setup.trainer != TrainerLibrary::Keras) return Style::Loop;
  return facts.setup.is_jax() && !facts.setup.trainer ? Style::Jax : Style::Keras;
}

MaybeClaim claim_on_operators(Cause cause, const Facts& facts, const Operators& wanted) {
  if (!facts.account || facts.account->total_ms(wanted) <= 0) return std::nullopt;
  std::map<Frame, double> lines;
  std::map<std::string, double> modules;
  for (const OperatorGroup& group : facts.account->groups) {
    if (!wanted(group)) continue;
    if (group.place) lines[*group.place] += group.ms;
    if (!group.module.empty()) modules[group.module] += group.ms;
  }
  Claim claim(cause);
  if (!lines.empty()) claim.where = facts.program.locate(largest_first(lines).front().first);
  Values named;
  for (const auto& [module, ms] : largest_first(modules)) {
    if (named.size() < threshold::kMostNamed) named.emplace_back(Values{module, Ms{ms}});
  }
  if (facts.account->basis != Basis::Assumed)
    claim.show(Clue::OperatorsTake, facts.account->basis == Basis::Estimated,
               Ms{facts.account->total_ms(wanted)}, named);
  return claim;
}

void point_at_trainer(Claim& claim, const Facts& facts) {
  const std::optional<Frame>& start = facts.setup.trainer_started_at;
  const bool has_arguments = facts.setup.trainer == TrainerLibrary::HuggingFace;
  const auto sets_it_up = [&](const Name& name) {
    return name.is_called && name.last().ends_with(has_arguments ? "TrainingArguments" : "Trainer");
  };
  for (const Frame& line : facts.program.lines_with(sets_it_up)) {
    if (start && line.file == start->file && line.line <= start->line)
      claim.where = facts.program.locate(line);
  }
}

const OperatorGroup& costliest(const Facts& facts, const Operators& wanted) {
  return *std::ranges::max_element(facts.account.value().groups, {},
                                   [&](const auto& each) { return wanted(each) ? each.ms : -1; });
}

}  // namespace stoker::rules

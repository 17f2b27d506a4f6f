#include "base/pattern.h"
#include "rules/model/model_rules.h"

namespace stoker::rules {
namespace {

bool has_word(const Name& name, attribution::Spellings words) {
  return attribution::NameWords(name.last()).has(words);
}

std::string_view function_around(const attribution::Script& script, int line) {
  const auto statements = script.statements_around(line);
  return statements.empty() ? std::string_view() : statements.back()->defines;
}

// Nothing at run time says who padded a batch, so this looks for the likeliest call, best first.
int likeness_to_padding(const attribution::Script& script, const Name& name,
                        const timeline::Padding& padding) {
  const attribution::NameWords function(function_around(script, name.line));
  if (function.has({"forward"})) return 0;
  const attribution::Names statement = script.names_at(name.line);
  const bool makes_batches = function.has_start({"collat", "getitem", "encod", "token", "batch"});
  const bool is_fixed_length =
      name.is_assigned && name.operand == std::to_string(std::lround(padding.length));
  const bool is_layer = std::ranges::any_of(statement, [](const Name& each) {
    return each.is_called &&
           attribution::NameWords(each.last()).has_start({"conv", "max", "avg"}) &&
           each.last() != "max";
  });
  if (name.is_assigned && name.is({"padding", "pad_to_max_length"}) && !is_layer &&
      !parse_integer(name.operand))
    return 5;
  if (name.is_called && has_word(name, {"pad", "padded", "padding"})) return 4;
  if (makes_batches && name.is_called && has_word(name, {"zeros", "full"})) return 3;
  if (makes_batches && (is_fixed_length || has_word(name, {"pad", "width", "max"}))) return 2;
  return is_fixed_length && has_word(name, {"len", "length", "max", "frames"}) ? 1 : 0;
}

std::optional<Location> line_that_pads(const Facts& facts, const timeline::Padding& padding) {
  std::pair<int, Frame> best;
  for (const auto& [file, source] : facts.program.sources()) {
    const attribution::Script& script = facts.program.script(file);
    for (const Name& name : script.names()) {
      if (const int likeness = likeness_to_padding(script, name, padding); likeness > best.first)
        best = {likeness, {file, name.line}};
    }
  }
  if (best.first > 0) return facts.program.locate(best.second);
  return facts.loaders.empty() ? facts.program.locate(facts.survey.called_at)
                               : facts.loaders.front().summary.where;
}

}  // namespace

MaybeClaim padding_waste(const Facts& facts) {
  const std::optional<timeline::Padding>& padding = facts.survey.padding;
  if (!padding || !facts.account || padding->real_share() > 1 - threshold::kProblem)
    return std::nullopt;
  // A model that packs its sequences, or takes the padding out, computes nothing on it.
  static const Pattern unpads("(?i)pack_?padded|varlen|nested|unpad|embedding_?bag");
  if (std::ranges::any_of(facts.account->groups,
                          [](const OperatorGroup& each) { return unpads.found_in(each.name); }))
    return std::nullopt;
  Claim claim(Cause::PaddingWaste);
  claim.take_form(Form::ShareOfPadding, Share{1 - padding->real_share()}, padding->is_tokens);
  claim.where = line_that_pads(facts, *padding);
  claim.show(Clue::PaddedLengths, std::round(padding->length),
             std::round(padding->real / padding->rows), std::round(padding->longest));
  const double trimmed = padding->longest / padding->length;
  const double grouped = std::min(threshold::kPaddingInBuckets * padding->real_share(), 1.0);
  if (trimmed < 1 / threshold::kModelProblem)
    claim.advise(
        Edit({Advice::PadToLongest, style_of(facts)}, ChangeModel{How::CutPadding, trimmed}));
  if (grouped < trimmed * (1 - threshold::kProblem))
    claim.advise(
        Edit({Advice::GroupByLength, style_of(facts)}, ChangeModel{How::CutPadding, grouped}),
        kChangesResults);
  return claim.fixes.empty() ? std::nullopt : MaybeClaim(claim);
}

}  // namespace stoker::rules

#include "rules/model/model_rules.h"

namespace stoker::rules {

MaybeClaim dense_embedding(const Facts& facts) {
  if (!facts.account || facts.survey.optimizers.empty()) return std::nullopt;
  const auto& optimizer =
      *std::ranges::max_element(facts.survey.optimizers, {}, &timeline::OptimizerFacts::elements);
  Claim claim(Cause::DenseEmbedding);
  double spared = 0;
  for (const timeline::EmbeddingTable& table : facts.survey.tables) {
    // A table that also scores the output has a gradient in every row.
    const auto multiplies_it = [&](const OperatorGroup& group) {
      return group.kind == OperatorKind::Product &&
             std::ranges::any_of(group.operands, [&](const Operand& each) {
               return each.elements() == table.rows * table.width &&
                      std::ranges::count(each.shape, table.rows) > 0;
             });
    };
    const double untouched = table.rows - threshold::kSparseRowCost * table.used;
    if (untouched <= 0 || std::ranges::any_of(facts.account->groups, multiplies_it)) continue;
    spared += untouched * table.width;
    if (claim.evidence.size() < threshold::kMostNamed)
      claim.show(Clue::RowsUsed, table.name, table.rows, std::round(table.used),
                 Place{table.place});
  }
  double elements = 0;
  for (const timeline::OptimizerFacts& each : facts.survey.optimizers) elements += each.elements;
  if (spared <= 0 || spared > elements) return std::nullopt;
  claim.where = facts.program.locate(optimizer.place);
  claim.advise(
      Edit({Advice::UseSparseGradients, optimizer.kind == "SGD" || optimizer.kind == "Adagrad"},
           ChangeModel{How::SparseEmbedding, spared / elements}),
      kChangesResults);
  return claim;
}

}  // namespace stoker::rules

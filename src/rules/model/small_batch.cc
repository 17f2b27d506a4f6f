#include "rules/model/model_rules.h"
#include "timeline/operators/catalogue.h"

namespace stoker::rules {

MaybeClaim small_batch(const Facts& facts) {
  const timeline::Survey& survey = facts.survey;
  const double gaps_ms =
      facts.ledger.total(&Charge::launch_ms) - facts.ledger.total(&Charge::blocked_ms);
  if (!survey.batch_size || survey.used_share.value_or(1) > threshold::kLittleMemoryUsed ||
      facts.step_ms < threshold::kModelProblem * (facts.step_ms - gaps_ms))
    return std::nullopt;
  // A loop over time steps launches each layer again and again, and is cured by leaving it out.
  double tensors = 0;
  double products = 0;
  for (const timeline::OptimizerFacts& each : survey.optimizers) tensors += each.tensors;
  for (const OperatorGroup& each : survey.operators) {
    const bool is_product = multiplies_matrices(timeline::kind_of_operator(each.name));
    products += is_product && each.phase == Bucket::Forward ? each.calls : 0;
  }
  if (products == 0 ||
      products > threshold::kMostProductsPerTensor * tensors * std::max(survey.batches, 1.0))
    return std::nullopt;
  int times = 2;
  while (times * facts.device_ms() < facts.step_ms && times < threshold::kMostBatchGrowth &&
         2 * times * *survey.used_share < threshold::kMostMemoryUsed)
    times *= 2;
  Claim claim(Cause::SmallBatch, scaled(facts.ledger.entries(&Charge::launch_ms), gaps_ms));
  claim.where = facts.loaders.empty() ? facts.program.locate(survey.called_at)
                                      : facts.loaders.front().summary.where;
  if (facts.loaders.empty() || facts.setup.trainer)
    point_at_argument(claim, facts, {"per_device_train_batch_size", "batch_size"});
  claim.show(Clue::SmallBatches, *survey.batch_size, Ms{gaps_ms}, Share{*survey.used_share});
  claim.advise(Edit({Advice::RaiseBatchSize, style_of(facts) == Style::Trainer,
                     std::lround(times * *survey.batch_size)},
                    LargerBatches{times}),
               kChangesResults);
  claim.advise(Advice::FewerKernels);
  return claim;
}

}  // namespace stoker::rules

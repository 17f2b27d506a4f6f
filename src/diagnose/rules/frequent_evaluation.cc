#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

// Evaluation is wanted work, so it is no problem and has no cost; but no other fix can beat it.
MaybeFinding frequent_evaluation(const Training& training) {
  const model::Buckets buckets = training.ledger.by_bucket(&Charge::ms);
  const auto found = buckets.find(model::Bucket::Evaluation);
  if (found == buckets.end() || found->second <= threshold::kMostly * training.step_ms)
    return std::nullopt;
  model::Finding finding{"frequent-evaluation",
                         fmt::format("Evaluation takes {} of the time",
                                     format_percent(found->second / training.step_ms))};
  for (const Loader& loader : training.loaders) {
    if (loader.summary.training || loader.passes == 0 || finding.where) continue;
    finding.where = loader.iterated_at;
    finding.evidence.push_back(fmt::format("{} in {}", count_of(loader.passes, "pass"),
                                           count_of(training.steady.steps, "step")));
  }
  finding.fixes.push_back({"Evaluate less often, or on a part of the data.", false, found->second});
  return finding;
}

}  // namespace stoker::diagnose::rules

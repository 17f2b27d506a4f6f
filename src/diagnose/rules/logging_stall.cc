#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose::rules {

MaybeFinding logging_stall(const Training& training) {
  const Charges charges = training.ledger.of(Work::Logging);
  if (charges.empty()) return std::nullopt;
  model::Finding finding =
      finding_for("logging-stall", "Training stops while it logs", training, charges);
  finding.fixes.push_back(
      {"Log less often (say every 100 steps), keep histograms, images and "
       "flushes rarer still, or hand the writing to a background thread.",
       false, finding.cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

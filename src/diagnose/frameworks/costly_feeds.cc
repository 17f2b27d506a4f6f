#include "diagnose/frameworks/causes.h"
#include "diagnose/frameworks/overhead.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose::frameworks {

rules::MaybeFinding costly_feeds(const Training& training) {
  constexpr double kRunWithoutFeedsMs = 0.3;
  const std::vector<Charge> charges = overhead_of(training, Overhead::Feed);
  model::Finding finding =
      rules::finding_for("slow-transfer", "The session waits while feed_dict is converted",
                         training, pointers_to(charges));
  *finding.cost_ms -= kRunWithoutFeedsMs * (1 + brief_runs_per_step(training));
  if (*finding.cost_ms <= 0) return std::nullopt;
  finding.fixes = {
      {"Feed contiguous NumPy arrays of the placeholder's own type, not lists, and keep what does "
       "not change in variables.",
       false, finding.cost_ms},
      {"Replace feed_dict with a tf.data iterator that prefetches.", false, finding.cost_ms}};
  return finding;
}

}  // namespace stoker::diagnose::frameworks

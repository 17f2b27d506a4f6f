#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/rules/wording.h"
#include "diagnose/source_code.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

MaybeFinding too_few_workers(const Input& input) {
  const Loader& loader = input.loader;
  const std::optional<WorkerPlan> plan = plan_more_workers(input);
  if (!plan || plan->saved_ms < threshold::kWaitRemoved * input.wait_ms) return std::nullopt;
  model::Finding finding =
      wait_finding("too-few-workers",
                   loader.summary.workers == 0 ? "The loop loads its own data"
                                               : "The loader has too few workers",
                   input);
  finding.evidence.push_back(describe_pace(input));
  if (const LoadingProfile::Line* line = costliest_line(loader);
      line != nullptr && line->user != nullptr) {
    finding.evidence.push_back(fmt::format("{} of loading is at {}  {}",
                                           format_percent(line->share), short_place(*line->user),
                                           locate(input.training.run.sources, *line->user).text));
  }
  finding.fixes.push_back(more_workers_fix(input, *plan));
  return finding;
}

}  // namespace stoker::diagnose::rules

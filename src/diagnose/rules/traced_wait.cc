#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose::rules {

// A trace shows how long the loop waits for batches, and not what the workers do meanwhile.
MaybeFinding traced_wait(const Training& training) {
  const Charges charges = training.ledger.of(Work::LoaderWait);
  if (charges.empty()) return std::nullopt;
  const bool has_workers = training.loaders.empty() || training.loaders.front().summary.workers > 0;
  model::Finding finding =
      finding_for(has_workers ? "slow-item" : "too-few-workers",
                  has_workers ? "The loop waits for its input" : "The loop loads its own data",
                  training, charges);
  finding.evidence.insert(
      finding.evidence.begin(),
      fmt::format("getting batches takes {} per step{}", format_ms(total_ms(charges)),
                  has_workers ? "" : ", in the training process"));
  if (!has_workers) {
    finding.fixes.push_back(
        {"Set num_workers=4 or so, if there are cores to spare.", true, finding.cost_ms});
    return finding;
  }
  finding.evidence.emplace_back(
      "a trace does not show whether the items, the storage or the CPUs are the cause");
  finding.fixes.push_back({"Run the job under `stoker run`, which finds the cause and its line.",
                           false, finding.cost_ms});
  if (!training.trace->from_pytorch)
    finding.fixes.push_back(
        {"Give map() num_parallel_calls=AUTOTUNE, and end the pipeline with prefetch().", false,
         finding.cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

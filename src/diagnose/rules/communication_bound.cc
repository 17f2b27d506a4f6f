#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose::rules {

// One rank cannot tell the transfer from its wait for the others. Comparing ranks does that later,
// and replaces the last line of evidence.
MaybeFinding communication_bound(const Training& training) {
  if (training.trace == nullptr) return std::nullopt;
  model::Finding finding =
      finding_for("communication-bound", "Collectives are not hidden behind compute", training,
                  training.ledger.of(Work::Communication));
  *finding.cost_ms += training.ledger.total(&Charge::collective_ms);
  finding.evidence.push_back(fmt::format("for {} per step a collective runs and no compute does",
                                         format_ms(*finding.cost_ms)));
  finding.evidence.emplace_back(
      "this includes any wait for a slower rank; give all ranks' traces to tell");
  finding.fixes = {
      {"Communicate less often: a larger batch, or gradient accumulation under no_sync().", true,
       finding.cost_ms},
      {"Check that NCCL uses NVLink or InfiniBand (give Stoker a log with NCCL_DEBUG=INFO), or "
       "compress gradients to bf16.",
       true, finding.cost_ms}};
  return finding;
}

}  // namespace stoker::diagnose::rules

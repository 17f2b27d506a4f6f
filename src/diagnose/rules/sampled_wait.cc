#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

// Samples cannot tell one fetch from the next, so they cannot be replayed. They do show workers
// that are often idle, and yet are in a fetch whenever the loop waits.
MaybeFinding sampled_bursts(const Input& input) {
  const Loader& loader = input.loader;
  const model::Note* note = input.training.process.last_note_on("inferred");
  if (note == nullptr || loader.summary.workers == 0 ||
      note->integer("waits_on_fetch_percent") < threshold::kWaitsOnFetchPercent)
    return std::nullopt;
  if (loader.fetch_ms / loader.summary.workers >= input.use_ms) return std::nullopt;
  model::Finding finding = wait_finding(
      "bursty-input", "The loader keeps up on average, but stalls on slow batches", input);
  finding.evidence.push_back(describe_pace(input));
  finding.fixes.push_back(
      {"Raise prefetch_factor; `stoker run` works out how far.", false, input.wait_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

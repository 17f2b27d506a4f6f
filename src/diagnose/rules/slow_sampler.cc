#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose::rules {

MaybeFinding slow_sampler(const Input& input) {
  const Training& training = input.training;
  const Loader& loader = input.loader;
  const Charges charges = training.ledger.where([&](const Charge& charge) {
    return charge.work == Work::Sampler && charge.loader == loader.id;
  });
  if (charges.empty() || input.sampler_ms == 0) return std::nullopt;
  model::Finding finding =
      finding_for("slow-sampler", "Choosing the next batch's items is slow", training, charges);
  finding.loader = loader.id;
  finding.evidence.emplace_back(
      "the sampler runs in the training process, so workers cannot hide it");
  if (loader.abandons_passes()) {
    finding.evidence.push_back(fmt::format("the loader was restarted {} for {}",
                                           count_of(loader.passes, "time"),
                                           count_of(loader.batches, "batch")));
    finding.fixes.push_back(
        {"Make the iterator once and keep calling next() on it: each iter() shuffles the whole "
         "data set.",
         true, finding.cost_ms});
  } else {
    finding.fixes.push_back(
        {"Work out lengths, weights and groups once, draw a whole epoch's indices in one "
         "vectorised call, and yield from that list.",
         true, finding.cost_ms});
  }
  return finding;
}

}  // namespace stoker::diagnose::rules

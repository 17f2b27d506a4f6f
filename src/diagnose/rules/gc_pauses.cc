#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose::rules {

MaybeFinding gc_pauses(const Training& training) {
  const Charges charges = training.ledger.of(Work::Gc);
  if (charges.empty()) return std::nullopt;
  model::Finding finding =
      finding_for("gc-pauses", "Python's garbage collector pauses training", training, charges);

  int full_collections = 0;
  Nanos longest = 0;
  for (const model::Span* collection : training.steady_spans(model::SpanKind::Gc)) {
    full_collections += collection->subject == 2;
    longest = std::max(longest, collection->length());
  }
  finding.evidence.push_back(fmt::format(
      "{} in {}; the longest pause took {}", count_of(full_collections, "full collection"),
      count_of(training.steady.steps, "step"), format_ms(to_ms(longest))));
  if (finding.where && contains(finding.where->text, "collect(")) {
    finding.fixes.push_back(
        {"Remove this call, or make it once per epoch: tensors are freed without it.", false,
         finding.cost_ms});
    finding.fixes.back().set = {{"gc.collect_interval_s", "60"}};
    return finding;
  }
  if (finding.where)
    finding.evidence.emplace_back("the objects made on this line set the collections off");
  finding.fixes.push_back(
      {"Call gc.freeze() once the data and model are built, and "
       "gc.set_threshold(100_000), so that collections are short and rare.",
       false, finding.cost_ms});
  finding.fixes.back().set = {{"gc.freeze", "true"}, {"gc.threshold", "100000"}};
  return finding;
}

}  // namespace stoker::diagnose::rules

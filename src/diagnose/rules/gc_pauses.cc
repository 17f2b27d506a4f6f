#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "diagnose/collections.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

bool calls_the_collector(const model::Finding& finding) {
  return finding.where && contains(finding.where->text, "collect(");
}

model::Fix freezing_fix(std::optional<double> saved_ms) {
  return {.summary =
              "Call gc.freeze() once the data and model are built, and "
              "gc.set_threshold(100_000), so that collections are short and rare.",
          .saves_at_most_ms = saved_ms,
          .set = {{"gc.freeze", "true"}, {"gc.threshold", "100000"}}};
}

model::Finding gc_pauses(const Training& training, const Charges& charges) {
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
  if (calls_the_collector(finding)) {
    finding.fixes.push_back(
        {"Remove this call, or make it once per epoch: tensors are freed without it.", false,
         finding.cost_ms});
    finding.fixes.back().set = {{"gc.collect_interval_s", "60"}};
    return finding;
  }
  if (finding.where)
    finding.evidence.emplace_back("the objects made on this line set the collections off");
  finding.fixes.push_back(freezing_fix(finding.cost_ms));
  return finding;
}

// Its first fix does away with the line's work, and so with the objects that the line makes.
bool replaces_its_line(const model::Finding& finding) {
  const bool is_slow_code = finding.cause == "slow-collate" || finding.cause == "slow-item" ||
                            finding.cause == "python-in-step" || finding.cause == "logging-stall" ||
                            finding.cause == "checkpoint-stall";
  return is_slow_code && !finding.fixes.empty() && !calls_the_collector(finding);
}

// Moves to the finding those of `collections` that its line sets off, if they are its lesser cost.
void take_own_collections(const Training& training, model::Finding& finding, Charges& collections) {
  if (!replaces_its_line(finding) || !finding.where || !finding.cost_ms) return;
  const model::Frame& line = finding.where->frame;
  Charges own;
  Charges others;
  for (const Charge* charge : collections) {
    const model::Frame* user = charge->user;
    const bool is_own = user != nullptr && user->line == line.line && user->file == line.file;
    (is_own ? own : others).push_back(charge);
  }
  const double own_ms = exposed_ms(own);
  if (own_ms <= 0 || own_ms >= *finding.cost_ms) return;
  collections = std::move(others);
  *finding.cost_ms += own_ms;
  model::Fix& fix = finding.fixes.front();
  if (fix.saves_at_most_ms) *fix.saves_at_most_ms += own_ms;
  fix.gc_share = total_ms(own) / total_ms(training.ledger.of(Work::Gc));
  if (own_ms < threshold::kWorthANote * training.step_ms) return;
  finding.evidence.push_back(
      fmt::format("{} of the cost is garbage collection, which this line's objects set off",
                  format_ms(own_ms)));
  finding.fixes.push_back(freezing_fix(own_ms));
}

}  // namespace

void charge_for_collections(const Training& training, std::vector<model::Finding>& findings) {
  Charges collections = training.ledger.of(Work::Gc);
  if (const model::Span* once = collection_owed_to_start_up(training)) {
    const double recurring_ms = total_ms(collections) - training.per_step(to_ms(once->length()));
    if (recurring_ms < threshold::kWorthANote * training.step_ms) return;
  }
  for (model::Finding& finding : findings) take_own_collections(training, finding, collections);
  if (!collections.empty()) findings.push_back(gc_pauses(training, collections));
}

}  // namespace stoker::diagnose::rules

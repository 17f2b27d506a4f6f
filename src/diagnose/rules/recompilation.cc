#include <fmt/core.h>

#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"
#include "diagnose/source_code.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

constexpr std::size_t kLongestReason = 160;

// From "0/1: the guard  # a comment", which may run on for several lines.
std::string_view failed_guard(std::string_view reason) {
  static const Pattern guard(R"(^(?:\d+/\d+: )?([^\n]*?)(?:  #|\n|$))");
  return guard.groups_in(reason)->front();
}

const char* advice_for(std::string_view reason) {
  if (contains(reason, "size mismatch") || contains(reason, "stride mismatch")) {
    return "Pad batches to a few fixed shapes, or compile with dynamic=True.";
  }
  if (reason.empty())
    return "Call torch.compile once, outside the loop. TORCH_LOGS=recompiles shows each reason.";
  return "Pass the value that changes as a tensor, or keep it out of the compiled code.";
}

}  // namespace

MaybeFinding recompilation(const Training& training) {
  const Charges charges = training.ledger.of(Work::Compile);
  const std::vector<const model::Note*> notes = training.process.notes_on("recompiled");
  const model::Note* latest = notes.empty() ? nullptr : notes.back();
  const bool at_limit = reached_recompile_limit(training.process);
  if (charges.empty() && !at_limit) return std::nullopt;

  model::Finding finding =
      finding_for("recompilation", "torch.compile keeps recompiling", training, charges);
  finding.evidence.clear();
  if (at_limit && finding.cost_ms < threshold::kWorthANote * training.step_ms) {
    finding.title = "torch.compile recompiled until it gave up";
    finding.cost_ms.reset();
  } else if (training.trace == nullptr) {
    finding.evidence.push_back(fmt::format(
        "{} in {}",
        count_of(std::ssize(training.steady_spans(model::SpanKind::Compile)), "compilation"),
        count_of(training.steady.steps, "step")));
  }
  const std::string reason = latest == nullptr ? "" : latest->text("reason");
  if (latest != nullptr && latest->place())
    finding.where = locate(training.run.sources, *latest->place());
  if (!reason.empty()) {
    finding.evidence.push_back(fmt::format("{}() was last recompiled for: {}", latest->text("name"),
                                           shorten(failed_guard(reason), kLongestReason)));
  }
  if (at_limit) {
    finding.evidence.emplace_back(
        "it has reached its limit, so recompiling has stopped and new cases run uncompiled");
  }
  finding.fixes.push_back({advice_for(reason), false, finding.cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

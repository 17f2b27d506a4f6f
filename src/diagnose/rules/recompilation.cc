#include <fmt/core.h>

#include "base/pattern.h"
#include "base/statistics.h"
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

const char* advice_in(const frameworks::Framework& framework, std::string_view change) {
  if (change == "graph")
    return "Build every operation once, before the loop. graph.finalize() shows any that is not.";
  if (framework.is_jax()) {
    return change == "shape"
               ? "Pad batches to a few fixed shapes."
               : "Call jax.jit once, outside the loop, and make no argument static that keeps "
                 "changing. jax_explain_cache_misses shows each reason.";
  }
  if (change == "shape") {
    return "Give tf.function an input_signature with None for the axis that varies, or pad "
           "batches to a few fixed shapes.";
  }
  if (change == "value") return "Pass the value that changes as a tensor, with tf.constant.";
  return "Make each tf.function, data set and model once, outside the loop.";
}

// Several functions may have been compiled twice. The one at fault is the costliest.
const model::Note* note_on_costliest(const Training& training) {
  std::map<std::int64_t, Nanos> time;
  for (const model::Span* span : training.steady_spans(model::SpanKind::Compile))
    time[span->subject] += span->length();
  const std::vector<const model::Note*> notes = training.process.notes_on("recompiled");
  if (time.empty()) return nullptr;
  const std::int64_t costliest = largest_first(time).front().first;
  const auto found = std::find_if(notes.rbegin(), notes.rend(), [&](const model::Note* note) {
    return note->integer("id") == costliest;
  });
  return found == notes.rend() ? nullptr : *found;
}

}  // namespace

MaybeFinding recompilation(const Training& training) {
  const Charges charges = training.ledger.of(Work::Compile);
  const std::vector<const model::Note*> notes = training.process.notes_on("recompiled");
  const frameworks::Framework& framework = training.steps.framework;
  const model::Note* latest = !framework.is_pytorch() ? note_on_costliest(training)
                              : notes.empty()         ? nullptr
                                                      : notes.back();
  const bool at_limit = reached_recompile_limit(training.process);
  if (charges.empty() && !at_limit) return std::nullopt;

  const char* title = framework.is_pytorch() ? "torch.compile keeps recompiling"
                      : framework.is_jax()   ? "JAX keeps recompiling"
                                             : "TensorFlow keeps rebuilding its graph";
  model::Finding finding = finding_for("recompilation", title, training, charges);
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
  const std::string change = latest == nullptr ? "" : latest->text("change");
  finding.fixes.push_back(
      {framework.is_pytorch() ? advice_for(reason) : advice_in(framework, change), false,
       finding.cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

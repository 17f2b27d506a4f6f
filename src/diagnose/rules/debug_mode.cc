#include <fmt/core.h>

#include "base/pattern.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"
#include "diagnose/source_code.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

struct Mode {
  model::SpanFlag flag;
  const char* name;
  const char* switched_on_by;
  const char* fix;
};

constexpr Mode kModes[] = {
    {model::kAnomalyMode, "Autograd's anomaly detection",
     R"(anomaly\w*\s*(\(\s*([^F\s]|$)|=\s*True))",
     "Switch it off; use it only while hunting a NaN."},
    {model::kProfilerOn, "PyTorch's profiler", R"(\bprofile\s*\()",
     "Switch it off, or give it a schedule that records a few steps once."},
    {model::kTracerOn, "A Python tracer, profiler or debugger",
     R"(\bset(trace|profile)\s*\(\s*[^N]|\bProfile\s*\(|cProfile\.run)", "Train without it."},
    {model::kTracemallocOn, "tracemalloc", R"(tracemalloc\.start)", "Train without it."},
};

std::optional<model::Location> switched_on_at(const Training& training, const Mode& mode) {
  const model::Sources& sources = training.run.sources;
  if (const model::Note* note = training.process.last_note_on("anomaly_mode");
      mode.flag == model::kAnomalyMode && note != nullptr && note->place()) {
    return locate(sources, *note->place());
  }
  const Pattern call(mode.switched_on_by);
  std::vector<model::Frame> found;
  for (const auto& [file, source] : sources) {
    for (int line = 1; line <= std::ssize(source.code); ++line) {
      if (call.found_in(source.code[line - 1])) found.push_back({file, line});
    }
  }
  return found.size() == 1 ? std::optional(locate(sources, found.front())) : std::nullopt;
}

MaybeFinding blocking_launches(const Training& training) {
  const model::Note* trainer = training.process.last_note_on("trainer");
  if (training.device_name.empty() || trainer == nullptr ||
      trainer->integer("launch_blocking") != 1) {
    return std::nullopt;
  }
  return model::Finding{
      .cause = "debug-mode",
      .title = "CUDA_LAUNCH_BLOCKING=1 is set",
      .evidence = {"the host waits for every kernel, at a cost that one run cannot show"},
      .fixes = {
          {.summary = "Unset CUDA_LAUNCH_BLOCKING.", .set = {{"debug.launch_blocking", "false"}}}}};
}

}  // namespace

MaybeFinding debug_mode(const Training& training) {
  const Charges charges = training.ledger.of(Work::Debug);
  model::Finding finding =
      finding_for("debug-mode", "A debugging tool runs in the loop", training, charges);
  const bool is_measured = finding.cost_ms >= threshold::kWorthANote * training.step_ms;
  for (const Mode& mode : kModes) {
    const double share = training.share_of_passes_with(mode.flag);
    // Without the hook there are no flags, and the source must say which tool it is.
    const bool is_in_source =
        training.run.attached && is_measured && switched_on_at(training, mode);
    if (!is_in_source && (share == 0 || (!is_measured && share < threshold::kMostly))) continue;
    finding.title = fmt::format("{} is left on", mode.name);
    finding.evidence = {
        is_measured ? "this counts its own time only; it also slows the code that it watches"
                    : "it slows all the code that it watches, at a cost that one run cannot show"};
    if (auto where = switched_on_at(training, mode); where || !is_measured) finding.where = where;
    if (!is_measured) finding.cost_ms.reset();
    finding.fixes.push_back({mode.fix});
    if (mode.flag == model::kAnomalyMode)
      finding.fixes.back().set = {{"debug.anomaly_detection", "false"}};
    return finding;
  }
  if (!is_measured) return blocking_launches(training);
  finding.fixes.push_back({"Train without it.", false, finding.cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules

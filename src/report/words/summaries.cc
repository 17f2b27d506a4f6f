#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "report/words/sentence.h"
#include "report/words/words.h"

namespace stoker::report {

std::string reason_of(const model::Diagnosis& diagnosis) {
  return diagnosis.reason ? describe(*diagnosis.reason) : "";
}

std::string exception_of(const model::JobSummary& job) {
  return job.exception +
         (job.raised_in_worker && !job.exception.empty() ? " (in a loader's worker)" : "");
}

std::string changes_made_by(const std::string& key) try {
  switch (settings::parse_key(key).setting.changes) {
    case settings::Changes::Rounding: return "rounding, since sums are split differently";
    case settings::Changes::Arithmetic: return "rounding, and perhaps the draws of dropout";
    case settings::Changes::DrawsAndOrder:
      return "the data set's random draws, and sample order for an IterableDataset or to or from 0";
    case settings::Changes::DrawsAndPixels: return "the random draws, and pixels by a level or two";
    case settings::Changes::LaterEpochs:
      return "sample order and random draws, from the second epoch";
    case settings::Changes::Nothing: break;
  }
  return "";
} catch (const Error&) {
  return "what this version of Stoker does not know";
}

std::vector<std::string> describe(const model::Notices& notices) {
  std::vector<std::string> sentences;
  for (const auto& notice : notices) sentences.push_back(describe(notice));
  return sentences;
}

std::vector<std::string> describe(const std::vector<model::Checked>& fine) {
  std::vector<std::string> names;
  names.reserve(fine.size());
  for (const model::Checked each : fine)
    names.push_back(
        fill("{data loading|checkpoints|logging|GPU clocks|garbage collection|host "
             "load|padding|precision|the model's kernels|the optimizer|memory allocation|the trend "
             "of the step time|the trend of memory}",
             model::Values(1, each)));
  return names;
}

Worded in_parts(const std::string& fix) {
  const std::size_t end = fix.find('\n');
  return {fix.substr(0, end), end == std::string::npos ? "" : fix.substr(end + 1)};
}

std::string name_of(const model::LoadingStage& stage) {
  return fill("{open|decode||format|collate|other}{}", {stage.kind, stage.transform});
}

std::string_view name_of(model::RunPart part) {
  constexpr std::string_view kNames[] = {"imports",    "startup", "warmup", "steps",
                                         "evaluation", "saves",   "idle",   "ending"};
  return kNames[static_cast<int>(part)];
}

std::string left_out_of(const model::EpochProjection& epoch) {
  return fill("start-up{, the start and end of an epoch|}{, any validation|}{, any saves|}",
              {epoch.has_restart, epoch.has_restart || epoch.has_validation,
               epoch.has_restart || epoch.has_saves});
}

std::string describe(const model::GpuSummary& gpu) {
  std::string text = gpu.gpu.name + (gpu.gpu.has_mig ? " (MIG)" : "");
  if (gpu.busy_percent) text += fmt::format(", busy {:.0f}% of the time", *gpu.busy_percent);
  if (gpu.sm_percent) text += fmt::format(", SMs {:.0f}% active", *gpu.sm_percent);
  if (gpu.used_bytes && gpu.total_bytes)
    text +=
        fmt::format(", {} of {}", format_bytes(*gpu.used_bytes), format_bytes(*gpu.total_bytes));
  if (gpu.watts) text += fmt::format(", {:.0f} W", *gpu.watts);
  if (gpu.throttled_share > 0.5) text += ", slowed by " + gpu.throttled_by;
  return text;
}

}  // namespace stoker::report

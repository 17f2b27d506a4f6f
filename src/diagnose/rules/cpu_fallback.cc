#include <fmt/core.h>

#include "diagnose/gpu_load.h"
#include "diagnose/rules/rules.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

MaybeFinding cpu_fallback(const Training& training) {
  const std::vector<const model::Note*> gpus = training.run.notes_on("gpu");
  // Without the hook, a GPU that is open may be in use, though NVML does not match it to the job.
  if (gpus.empty() || !training.device_name.empty() || !training.steps.learns ||
      training.process.last_note_on("opened_gpu") != nullptr)
    return std::nullopt;
  const model::Note* setup =
      training.process.last_note_on(training.run.attached ? "environment" : "trainer");
  const std::string visible = setup == nullptr ? "" : setup->text("visible_gpus");
  const bool is_meant = visible == "none" || visible == "-1";
  const double model_ms =
      total_ms(training.ledger.where([](const Charge& each) { return is_model_work(each.work); }));
  if (is_meant || model_ms < threshold::kModelWorthAGpuMs ||
      model_ms < threshold::kMostly / 2 * training.step_ms)
    return std::nullopt;

  model::Finding finding{"cpu-fallback", "The model runs on the CPU, though the machine has a GPU",
                         model_ms};
  finding.evidence.push_back(
      fmt::format("{} is here, and the job does not use it", gpus.front()->text("name")));
  if (!visible.empty()) finding.evidence.push_back("CUDA_VISIBLE_DEVICES=" + visible);
  finding.fixes.push_back({setup != nullptr && setup->integer("gpu_build") == 0
                               ? "This is a CPU-only build of the framework: install one for CUDA."
                               : "Move the model and its batches to the GPU. If the script tries "
                                 "to, `stoker check` says why it cannot.",
                           true});
  finding.fixes.push_back({"If the CPU is meant, say so with `stoker run --gpus none`."});
  return finding;
}

}  // namespace stoker::diagnose::rules

#include "diagnose/caveats.h"

#include "rules/trend/growth.h"
#include "rules/trend/slowdown.h"
#include "timeline/gpu_load.h"

namespace stoker::diagnose {
namespace {

using namespace model;
using ledger::Facts;

void list_what_is_missing(const Facts& facts, const Run& run, const Process& trainer,
                          std::vector<Observation<Gap>>& missing) {
  const std::string why_no_gpus = run.notes.empty() ? "" : timeline::why_no_gpus(run);
  const std::optional<GpuSummary>& gpu = facts.machine.gpu;
  if (!facts.is_on_device()) {
    missing.emplace_back(why_no_gpus.empty() ? Gap::ModelOnCpu : Gap::NoGpus, why_no_gpus);
  } else if (!facts.device) {
    missing.emplace_back(Gap::NoTimingEvents, facts.device_name);
  } else {
    missing.emplace_back(Gap::Kernels, run.attached);
  }
  if (gpu && gpu->sharing != Sharing::None) missing.emplace_back(Gap::ShareOfGpu, gpu->sharing);
  if (!gpu && facts.is_on_device())
    missing.emplace_back(why_no_gpus.empty() ? Gap::GpuNotMatched : Gap::NoGpuLoad, why_no_gpus);
  if (!trainer.sampler_problem.empty() || trainer.samples.empty())
    missing.emplace_back(trainer.sampler_problem.empty() ? Gap::NoStacks : Gap::SourceLines,
                         trainer.sampler_problem);
  if (facts.loaders.empty()) missing.emplace_back(Gap::NoLoader, facts.setup.framework);
  if (facts.setup.world_size > 1 && !facts.loaders.empty() &&
      facts.setup.parallel.data_peers.empty() && !facts.setup.parallel.splits_tensors &&
      !facts.setup.parallel.is_pipeline)
    missing.emplace_back(Gap::Sharding);
  if (!facts.machine.host.other_cores) missing.emplace_back(Gap::HostLoad);
}

void add_warnings(const Facts& facts, const Run& run, const Process& trainer, Notices& warnings) {
  const Nanos silence =
      run.last_seen - facts.steps.ends.back() -
      facts.course.pauses.overlap(
          {facts.steps.ends.back(), std::max(run.last_seen, facts.steps.ends.back())});
  if (const Note* error = trainer.last_note_on("hook_error")) {
    warnings.emplace_back(Notice::HookFailedLater, error->text("message"));
  } else if (silence > threshold::kLongSilence &&
             to_ms(silence) > threshold::kSilentSteps * facts.step_ms) {
    warnings.emplace_back(Notice::NoRecentStep, Seconds{to_seconds(silence)});
  }
  if (const Note* trace = trainer.last_note_on("trace");
      trace != nullptr && trace->text("state") != "taken")
    warnings.emplace_back(Notice::NoTraceTaken, trace->text("why").empty(), trace->text("why"));
  if (auto slowdown = rules::slowdown(facts)) warnings.push_back(std::move(slowdown->notice));
  if (auto growth = rules::growth_of_batches(facts)) warnings.push_back(std::move(*growth));
  if (const Span* once = facts.collection_owed_to_start_up();
      once != nullptr && once->length() >= threshold::kWorthANote * facts.steady.window.length())
    warnings.emplace_back(Notice::StartUpCollection, Ms{to_ms(once->length())},
                          Ms{facts.per_step(to_ms(once->length()))});
  if (const std::int64_t slower = run.counter("sampling_slowed_by"); slower > 1)
    warnings.emplace_back(Notice::SampledLess, slower);
  if (facts.costs_are_ceilings) warnings.emplace_back(Notice::CostsAreCeilings);
  if (run.attached) warnings.emplace_back(Notice::StepsAreInferred);
  if (facts.steady.avoids_pause) warnings.emplace_back(Notice::WasSuspended);
  if (run.beginning_skipped)
    warnings.emplace_back(Notice::OnlyTheEnd,
                          Seconds{to_seconds(run.last_seen - facts.steps.first_start)});
  if (const double stolen = facts.machine.host.stolen_share.value_or(0);
      stolen >= threshold::kStolenShare)
    warnings.emplace_back(Notice::StolenTime, Share{stolen});
}

}  // namespace

bool is_enough_to_judge(const timeline::SteadyState& steady) {
  return steady.steps >= (steady.window.length() >= threshold::kLongWindow
                              ? threshold::kFewestLongSteps
                              : threshold::kFewestSteps);
}

void add_caveats(const Facts& facts, const Run& run, const Process& trainer, Diagnosis& rank) {
  list_what_is_missing(facts, run, trainer, rank.not_measured);
  add_warnings(facts, run, trainer, rank.warnings);
  if (!is_enough_to_judge(facts.steady) ||
      facts.steady.window.length() < threshold::kShortestWindow)
    rank.doubts.emplace_back(Notice::TooLittle, facts.steady.steps,
                             Ms{to_ms(facts.steady.window.length())});
  if (!facts.costs_are_known()) rank.doubts.emplace_back(Notice::DeviceNotTimed, facts.device_name);
  if (run.counter("lost_events") > threshold::kMostLostEvents * trainer.spans.size())
    rank.doubts.emplace_back(Notice::LostEvents);
}

}  // namespace stoker::diagnose

#include "rules/rules.h"

namespace stoker::rules {

MaybeClaim cpu_fallback(const Facts& facts) {
  const timeline::Setup& setup = facts.setup;
  // Without the hook, a GPU that is open may be in use, though NVML does not match it to the job.
  if (facts.machine.first_gpu.empty() || facts.is_on_device() || !facts.steps.learns ||
      setup.opened_gpu)
    return std::nullopt;
  Claim claim(Cause::CpuFallback, facts.ledger.exposed_in_model());
  const bool is_meant = setup.visible_gpus == "none" || setup.visible_gpus == "-1";
  if (is_meant || claim.ms() < std::max(threshold::kModelWorthAGpuMs,
                                        threshold::kModelWorthAGpu * facts.step_ms))
    return std::nullopt;
  claim.show(Clue::UnusedGpu, facts.machine.first_gpu);
  if (!setup.visible_gpus.empty()) claim.show(Clue::VisibleGpus, setup.visible_gpus);
  claim.advise(setup.is_cpu_build ? Advice::InstallCudaBuild : Advice::MoveToGpu, kChangesResults,
               kUnknownSaving);
  claim.advise(Advice::SayCpuIsMeant, kKeepsResults, kUnknownSaving);
  return claim;
}

}  // namespace stoker::rules

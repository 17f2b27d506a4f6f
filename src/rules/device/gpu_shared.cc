#include "rules/rules.h"

namespace stoker::rules {

// While it takes turns with another process, the job's own events show the device as busy.
MaybeClaim gpu_shared(const Facts& facts) {
  const std::optional<GpuSummary>& gpu = facts.machine.gpu;
  if (!gpu || gpu->sharing == Sharing::None || gpu->sharing == Sharing::Mig) return std::nullopt;
  Claim claim(Cause::GpuShared);
  bool all_are_ours = true;
  for (const GpuHolder& holder : gpu->holders) {
    if (!holder.may_run_beside(facts.machine.trainer.pid)) continue;
    all_are_ours &= holder.is_ours == true;
    if (claim.evidence.size() < threshold::kMostNamed) claim.evidence.push_back(clue_on(holder));
  }
  if (claim.evidence.empty()) return std::nullopt;
  const std::optional<double> share = facts.machine.others_share_of_gpu();
  claim.explains = scaled(facts.ledger.device_work(), share.value_or(0) * facts.device_ms());
  if (!share) {
    claim.impact = Impact::Doubt;
    claim.show(Clue::SharesUnknown);
  }
  claim.take_form(Form::SharedGpu, all_are_ours, gpu->gpu.index, all_are_ours);
  claim.advise(Edit(all_are_ours ? Advice::OwnGpus : Advice::MoveToFreeGpu,
                    share ? Effect(CutDeviceTime{*share}) : Effect()));
  return claim;
}

}  // namespace stoker::rules

#include "rules/rules.h"

namespace stoker::rules {

MaybeClaim gpu_throttled(const Facts& facts) {
  const std::optional<GpuSummary>& gpu = facts.machine.gpu;
  if (!gpu || gpu->throttled_share < threshold::kThrottledGpuShare) return std::nullopt;
  Claim claim(Cause::GpuThrottled);
  claim.take_form(Form::ThrottledGpu, gpu->gpu.index, gpu->throttled_by);
  claim.show(Clue::ThrottledReadings, Share{gpu->throttled_share},
             only_if(gpu->celsius.has_value(), std::lround(gpu->celsius.value_or(0))));
  Effect effect;
  if (gpu->clock_mhz && gpu->top_clock_mhz) {
    // Only the job's own turns on the device would be faster.
    const double share = std::max(1 - ratio(*gpu->clock_mhz, *gpu->top_clock_mhz), 0.0) *
                         (1 - facts.machine.others_share_of_gpu().value_or(0));
    claim.explains = scaled(facts.ledger.device_work(), share * facts.device_ms());
    claim.show(Clue::Clock, gpu->clock_mhz, gpu->top_clock_mhz);
    effect = CutDeviceTime{share};
  } else {
    claim.impact = Impact::Doubt;
  }
  claim.advise(
      Edit(gpu->is_throttled_by_setting ? Advice::ResetClocks : Advice::CheckCooling, effect));
  return claim;
}

}  // namespace stoker::rules

#include "model/evidence/gpu.h"

namespace stoker::model {

std::string why_throttled(const GpuUsage& usage) {
  constexpr double kUsualUnderPowerCap = 0.6;
  const std::int64_t reasons = usage.slowdown_reasons.value_or(0);
  if ((reasons & kTooHot) != 0) return "heat";
  if ((reasons & kPowerBrake) != 0) return "the power supply's brake";
  if ((reasons & kHardwareSlowdown) != 0) return "a hardware slowdown";
  const bool is_far_down = usage.clock_mhz && usage.top_clock_mhz &&
                           *usage.clock_mhz < kUsualUnderPowerCap * *usage.top_clock_mhz;
  return (reasons & kPowerCap) != 0 && is_far_down ? "its power limit" : "";
}

}  // namespace stoker::model

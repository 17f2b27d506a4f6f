#include "model/evidence/gpu.h"

#include "model/thresholds.h"

namespace stoker::model {
namespace {

bool has_low_clock(const GpuUsage& usage) {
  return usage.clock_mhz && usage.top_clock_mhz &&
         *usage.clock_mhz < threshold::kLowClock * *usage.top_clock_mhz;
}

// Idle GeForce cards set the bit too, so it counts only where the draw agrees or is not known.
bool is_at_power_limit(const GpuUsage& usage) {
  return (usage.slowdown_reasons.value_or(0) & kPowerCap) != 0 &&
         (!usage.power_mw || !usage.power_limit_mw ||
          *usage.power_mw >= threshold::kNearPowerLimit * *usage.power_limit_mw);
}

bool is_under_load(const GpuUsage& usage) {
  return usage.busy_percent >= threshold::kFullLoadPercent;
}

}  // namespace

std::string why_throttled(const GpuUsage& usage) {
  const std::int64_t reasons = usage.slowdown_reasons.value_or(0);
  if ((reasons & kTooHot) != 0) return "heat";
  if ((reasons & kPowerBrake) != 0) return "the power supply's brake";
  if ((reasons & kHardwareSlowdown) != 0) return "a hardware slowdown";
  // A card lowers its own clock when it has little to do.
  if (!has_low_clock(usage) || !is_under_load(usage) || !usage.slowdown_reasons) return "";
  if (!is_at_power_limit(usage)) return "a locked clock";
  const bool is_lowered =
      usage.power_limit_mw && usage.rated_power_mw && usage.power_limit_mw < usage.rated_power_mw;
  return is_lowered ? "a lowered power limit" : "";
}

bool shows_sound_clock(const GpuUsage& usage) {
  return usage.clock_mhz && why_throttled(usage).empty() &&
         (!has_low_clock(usage) || (is_under_load(usage) && is_at_power_limit(usage)));
}

bool is_held_by_setting(const GpuUsage& usage) {
  return (usage.slowdown_reasons.value_or(0) & (kTooHot | kPowerBrake | kHardwareSlowdown)) == 0;
}

}  // namespace stoker::model

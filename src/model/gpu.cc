#include "model/gpu.h"

#include <fmt/core.h>

#include "base/units.h"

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

std::string describe(const GpuSummary& gpu) {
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

std::string describe(const GpuHolder& holder) {
  return fmt::format(
      "process {}{} holds {}{}", holder.pid, holder.name.empty() ? "" : " (" + holder.name + ")",
      holder.bytes ? format_bytes(*holder.bytes) : "some memory",
      holder.busy_percent > 0.5
          ? fmt::format(" and runs {:.0f}% of the time", holder.busy_percent.value_or(0))
          : "");
}

}  // namespace stoker::model

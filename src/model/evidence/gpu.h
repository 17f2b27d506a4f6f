#pragma once

#include <string>
#include <vector>

#include "model/evidence/usage.h"

// What NVML says. It leaves out one thing or another on most machines.
namespace stoker::model {

struct GpuUsage {
  Nanos time = 0;
  int gpu = 0;           // NVML's index, which need not be CUDA's.
  Reading busy_percent;  // Of the time, over up to a second, in which any kernel ran.
  Reading sm_percent;
  Reading used_bytes;
  Reading total_bytes;
  Reading clock_mhz;
  Reading top_clock_mhz;
  Reading slowdown_reasons;
  Reading power_mw;
  Reading power_limit_mw;
  Reading celsius;
  Reading rated_power_mw;
};

// A process on a GPU. In a container its pid may be the host's.
struct GpuClient {
  Nanos time = 0;
  int gpu = 0;
  int pid = 0;
  Reading bytes;
  Reading busy_percent;
};

struct Gpu {
  int index = 0;
  std::string uuid;
  std::string name;
  std::string bus_id;
  bool has_mig = false;
};

// The bits of `slowdown_reasons`.
constexpr std::int64_t kPowerCap = 0x4;  // Usual at full load.
constexpr std::int64_t kHardwareSlowdown = 0x8;
constexpr std::int64_t kTooHot = 0x20 | 0x40;
constexpr std::int64_t kPowerBrake = 0x80;

// Empty if the clocks are not held down, or only by the card's rated power.
std::string why_throttled(const GpuUsage& usage);
// Of a throttled card: whether someone has set it so, and it is not too hot or short of power.
bool is_held_by_setting(const GpuUsage& usage);
// A low clock under a light load shows nothing either way.
bool shows_sound_clock(const GpuUsage& usage);

struct GpuHolder {
  int pid = 0;       // 0 if NVML does not list it.
  std::string name;  // Empty if the process cannot be seen from here.
  std::optional<double> bytes;
  std::optional<double> busy_percent;
  std::optional<bool> is_ours;

  bool may_run_beside(int other) const { return pid != other && busy_percent.value_or(100) >= 1; }
};

// Why `busy_percent` is not one trainer's own.
enum class Sharing { None, Mig, NoReading, OtherProcesses };

// One GPU, over a job's steady state.
struct GpuSummary {
  Gpu gpu;
  std::vector<int> ranks;
  std::optional<double> busy_percent;
  std::optional<double> sm_percent;
  std::optional<double> used_bytes;
  std::optional<double> total_bytes;
  std::optional<double> clock_mhz;
  std::optional<double> top_clock_mhz;
  std::optional<double> watts;
  std::optional<double> celsius;
  double throttled_share = 0;
  std::string throttled_by;
  bool is_throttled_by_setting = false;
  double sound_clock_share = 0;
  std::vector<GpuHolder> holders;
  Sharing sharing = Sharing::None;
};

}  // namespace stoker::model

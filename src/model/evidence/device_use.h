#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

// What a profiler trace shows of the devices.
namespace stoker::model {

// Over the whole file. Each time is a union, so streams that overlap count once.
struct DeviceUse {
  int rank = 0;
  int device = 0;
  std::string name;
  Nanos span = 0;
  Nanos busy = 0;
  Nanos compute = 0;
  Nanos communication = 0;
  Nanos overlapped = 0;  // Communication during compute.
  Nanos copies = 0;      // With memsets.
};

// Events that share a name.
struct Tally {
  std::string name;
  std::int64_t count = 0;
  Nanos time = 0;
  std::optional<Nanos> device_time;  // Of what an operator launched.
  std::optional<std::int64_t> bytes;
};

struct Launches {
  std::int64_t count = 0;
  Nanos host_time = 0;
  Nanos median_kernel = 0;
  std::int64_t shorter_than_launch = 0;
};

// Each list holds the costliest few.
struct TraceSummary {
  std::string path;
  bool from_pytorch = false;
  int steps = 0;
  Nanos window = 0;  // Of the steps, or without any of the device's work.
  std::vector<Tally> kernels;
  std::vector<Tally> copies;
  std::vector<Tally> operators;  // Outermost ones, by their time on the host.
  std::vector<Tally> synchronisations;
  std::vector<Tally> cpu_operators;
  std::vector<Tally> idle;  // Gaps in the device's work, by what the host was doing.
  std::optional<Launches> launches;
};

}  // namespace stoker::model

#pragma once

#include <unordered_map>
#include <vector>

#include "attribution/work.h"
#include "model/evidence/trace.h"

namespace stoker::timeline {

using attribution::Work;

// What the name of a host event says of it.
struct NameRole {
  std::optional<Work> work;
  bool synchronises = false;
  bool copies = false;
  bool may_be_cpu_operator = false;
  bool is_background_collective = false;
  bool ends_step = false;
};

// An operator that no other encloses, or a call to the runtime outside any.
struct Operation {
  const model::HostEvent* event = nullptr;
  int launches = 0;
  Nanos device_time = 0;
  bool calls_runtime = false;
  bool copies_in = false;
};

// A call in which the host can wait for the device.
struct Wait {
  Interval time;
  std::size_t operation = 0;
  bool is_synchronisation = true;  // Else a slow call of another kind: a full queue, or set-up.
};

// A trace's host events, joined with the device events that they queued. It points into the trace.
struct Operations {
  std::vector<NameRole> roles;  // By name.
  std::uint16_t main_thread = 0;
  std::vector<bool> thread_counts;  // Whether its work is part of the step.
  std::vector<Operation> all;       // By start.
  std::vector<Wait> waits;
  std::vector<const model::HostEvent*> launch_of;  // By device event; null if unknown.
};

Operations find_operations(const model::Trace& trace);

// "aten::conv2d", "ConvolutionBackward0", or a TensorFlow node's type.
std::string_view operator_name(const model::Trace& trace, const model::HostEvent& event);

}  // namespace stoker::timeline

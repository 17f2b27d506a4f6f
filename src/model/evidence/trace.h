#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/intervals.h"
#include "model/evidence/device_use.h"
#include "model/evidence/operators.h"

namespace stoker::model {

using NameId = std::uint32_t;

enum class DeviceKind : std::uint8_t { Compute, Collective, CopyIn, CopyOut, CopyWithin, Fill };

constexpr bool is_kernel(DeviceKind kind) {
  return kind == DeviceKind::Compute || kind == DeviceKind::Collective;
}
constexpr bool crosses_the_bus(DeviceKind kind) {
  return kind == DeviceKind::CopyIn || kind == DeviceKind::CopyOut;
}

struct DeviceEvent {
  Interval time;
  NameId name = 0;
  std::uint32_t correlation = 0;  // Shared with the call that queued it; 0 if unknown.
  DeviceKind kind = DeviceKind::Compute;
  std::uint16_t device = 0;
  std::uint16_t stream = 0;  // Events on one stream run in order. It is not CUDA's number.
};

enum class HostKind : std::uint8_t {
  Operator,        // link: its Python stack, if the trace has one
  PlacedOperator,  // Known to run on the device, in a trace that shows no launches.
  Engine,          // The framework's own machinery.
  Annotation,      // A label, which is no work in itself.
  Runtime,         // A call to CUDA or HIP. link: the correlation
  Python,          // link: the function's frame
  Step,
  Module,  // A call of an nn.Module, named by its class.
};

struct HostEvent {
  Interval time;
  NameId name = 0;
  std::uint32_t link = 0;
  std::uint16_t thread = 0;
  HostKind kind = HostKind::Operator;
  std::uint32_t operands = 0;
  std::uint32_t sequence = 0;  // One more than its autograd node's number, if it has one.
};

// All the device events of one name.
struct DeviceTotal {
  DeviceKind kind = DeviceKind::Compute;
  std::int64_t count = 0;
  Nanos time = 0;
  std::int64_t bytes = 0;
};

// One profiler trace: one process, and its devices.
struct Trace {
  std::string path;
  bool from_pytorch = false;
  bool is_whole = true;
  bool machine_has_gpus = false;
  std::optional<int> rank;
  std::optional<int> world_size;

  std::deque<std::string> names;
  StackTable stacks;
  // Each different list once. The first is empty, for events whose shapes were not recorded.
  std::deque<std::vector<Operand>> operands = {{}};
  // By start; an enclosing event comes first. Of a huge trace, only those before `detail_ends`.
  std::deque<HostEvent> host_events;
  std::deque<DeviceEvent> device_events;
  std::optional<Nanos> detail_ends;

  // Over the whole file.
  std::vector<DeviceUse> devices;
  std::vector<DeviceTotal> totals;  // By name.
  std::vector<std::string> warnings;
};

}  // namespace stoker::model

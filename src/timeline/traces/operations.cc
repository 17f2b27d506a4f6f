#include "timeline/traces/operations.h"

#include <map>

#include "base/pattern.h"
#include "base/statistics.h"
#include "model/thresholds.h"

namespace stoker::timeline {
namespace {

using model::HostEvent;
using model::HostKind;

std::optional<Work> work_named_in_trace(std::string_view name) {
  static const Pattern loading(
      R"(^enumerate\(DataLoader\)#|(^|:)(IteratorGetNext\w*(::DoCompute)?|QueueDequeue\w*)$)");
  static const Pattern compiling(
      R"(\(dynamo_timed\)|^(entire_frame_compile|backend_compile|tf_function-graph_building)|^XlaCompile)");
  static const Pattern updating(R"(^Optimizer\.(step|zero_grad)#|:(Resource)?(Sparse)?Apply\w+$)");
  static const Pattern backward(
      R"(^autograd::engine::|^torch::autograd::|^\w+Backward\d*$|(^|/)gradient(s(_\d+)?|_tape)/)");
  static const Pattern collective(R"(^c10d::|^record_param_comms$|^nccl:|:Collective\w+$)");
  if (loading.found_in(name)) return Work::LoaderWait;
  if (compiling.found_in(name)) return Work::Compile;
  if (updating.found_in(name)) return Work::Optimizer;
  if (backward.found_in(name)) return Work::Backward;
  if (collective.found_in(name)) return Work::Communication;
  return std::nullopt;
}

NameRole role_of(std::string_view name) {
  static const Pattern synchronising(
      R"(^(cuda|hip|cu)(Stream|Device|Event|Ctx)Synchronize|^block_until_ready$)");
  static const Pattern copying(R"(^(cuda|hip|cu)Memcpy)");
  static const Pattern computing(R"(^(aten|torchvision|torchaudio)::|Backward\d*$|[^:]:[A-Z]\w+$)");
  // Input pipelines and plumbing belong on the CPU.
  static const Pattern belongs_on_cpu(
      R"(:(\w*(Iterator|Dataset|Queue|Summary|Reader)\w*|RemoteCall|Decode\w+|Parse\w+|ReadFile)"
      R"(|\w*PartitionedCall|(Stateless)?(While|If)|Save\w*|NoOp|Collective\w+)$)");
  // These only describe a tensor anew, wherever it is.
  static const Pattern reshapes(
      R"((?i)(::|: |^)_?(unsafe_?)?((un)?flatten|view|reshape|t|transpose|permute|expand|narrow|slice|select|split|chunk)"
      R"(|unbind|(un)?squeeze|as_?strided|alias|detach|empty|new_empty|resize|set|lift|record_stream|is|accumulategrad))"
      R"((_\w*|Backward\d*)?$|(Sum|Add|Cat|Stack|Clone)Backward)");
  return {.work = work_named_in_trace(name),
          .synchronises = synchronising.found_in(name),
          .copies = copying.found_in(name),
          .may_be_cpu_operator = computing.found_in(name) && !belongs_on_cpu.found_in(name) &&
                                 !reshapes.found_in(name),
          .is_background_collective = name.starts_with("gloo:"),
          .ends_step = name.starts_with("Optimizer.step#")};
}

// The thread with the step marks; failing that the optimizer, the loader or the most operators.
std::uint16_t main_thread_of(const model::Trace& trace, const std::vector<NameRole>& roles) {
  std::map<std::uint16_t, std::array<std::int64_t, 5>> claims;
  for (const HostEvent& event : trace.host_events) {
    const NameRole& role = roles[event.name];
    const int claim = event.kind == HostKind::Step       ? 0
                      : role.ends_step                   ? 1
                      : role.work == Work::LoaderWait    ? 2
                      : event.kind == HostKind::Operator ? 3
                                                         : 4;
    if (event.kind != HostKind::Python && event.kind != HostKind::Module &&
        role.work != Work::Backward)
      ++claims[event.thread][claim];
  }
  return claims.empty() ? 0 : largest_first(claims).front().first;
}

class OperationFinder {
 public:
  OperationFinder(const model::Trace& trace, Operations& found) : trace_(trace), found_(found) {
    for (std::size_t i = 0; i < trace.device_events.size(); ++i) {
      if (const std::uint32_t id = trace.device_events[i].correlation) queued_.emplace_back(id, i);
    }
    std::sort(queued_.begin(), queued_.end());
  }

  void add(const HostEvent& event) {
    const bool is_call = event.kind == HostKind::Runtime;
    if (!is_call && event.kind != HostKind::Operator && event.kind != HostKind::PlacedOperator)
      return;
    const auto [open, first] = open_.try_emplace(event.thread);
    if (first || found_.all[open->second].event->time.end <= event.time.start) {
      open->second = found_.all.size();
      found_.all.push_back(
          {.event = &event, .calls_runtime = event.kind == HostKind::PlacedOperator});
    }
    if (is_call) add_call(event, open->second);
    if (found_.roles[event.name].work == Work::Backward) found_.thread_counts[event.thread] = true;
  }

 private:
  void add_call(const HostEvent& call, std::size_t index) {
    Operation& operation = found_.all[index];
    operation.calls_runtime = true;
    bool crosses_bus = false;
    auto queued = std::lower_bound(queued_.begin(), queued_.end(), std::pair(call.link, 0U));
    for (; queued != queued_.end() && queued->first == call.link; ++queued) {
      if (found_.launch_of[queued->second] != nullptr) break;
      const model::DeviceEvent& work = trace_.device_events[queued->second];
      found_.launch_of[queued->second] = &call;
      ++operation.launches;
      operation.device_time += work.time.length();
      operation.copies_in |= work.kind == model::DeviceKind::CopyIn;
      crosses_bus |= crosses_the_bus(work.kind) && work.time.start < call.time.end;
      if (work.kind == model::DeviceKind::Compute) found_.thread_counts[call.thread] = true;
    }
    const NameRole& role = found_.roles[call.name];
    const bool synchronises = role.synchronises || (role.copies && crosses_bus);
    if (synchronises || call.time.length() >= threshold::kSlowCall)
      found_.waits.push_back({call.time, index, synchronises});
  }

  const model::Trace& trace_;
  Operations& found_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> queued_;
  std::unordered_map<std::uint16_t, std::size_t> open_;
};

}  // namespace

Operations find_operations(const model::Trace& trace) {
  Operations found;
  for (const std::string& name : trace.names) found.roles.push_back(role_of(name));
  found.main_thread = main_thread_of(trace, found.roles);
  // TensorFlow and JAX run a step on a pool of threads while the caller waits.
  found.thread_counts.assign(1 << 16, !trace.from_pytorch);
  found.thread_counts[found.main_thread] = true;
  found.launch_of.resize(trace.device_events.size());
  OperationFinder finder(trace, found);
  for (const HostEvent& event : trace.host_events) finder.add(event);
  std::erase_if(found.waits, [&](const Wait& wait) {
    return !found.thread_counts[found.all[wait.operation].event->thread];
  });
  // PyTorch's profiler synchronises as it stops.
  if (trace.from_pytorch && !found.waits.empty()) {
    Wait& last = found.waits.back();
    const std::string& name = trace.names[found.all[last.operation].event->name];
    if (last.operation + 2 >= found.all.size() && name.ends_with("DeviceSynchronize"))
      last.is_synchronisation = false;
  }
  return found;
}

std::string_view operator_name(const model::Trace& trace, const HostEvent& event) {
  constexpr std::string_view kEngine = "autograd::engine::evaluate_function: ";
  std::string_view name = trace.names[event.name];
  if (name.starts_with(kEngine)) name.remove_prefix(kEngine.size());
  return trace.from_pytorch ? name : name.substr(name.rfind(':') + 1);
}

}  // namespace stoker::timeline

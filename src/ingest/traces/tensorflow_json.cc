#include "ingest/traces/tensorflow_json.h"

#include <fmt/core.h>

#include "base/pattern.h"
#include "base/text.h"

namespace stoker::ingest {
namespace {

constexpr std::size_t kMostHeldEvents = 200'000;
constexpr std::size_t kMostRows = 65'536;
constexpr std::size_t kLongestHeldText = 256;

}  // namespace

void TensorFlowEvents::name(const TraceEvent& metadata) {
  if (processes_.size() + threads_.size() > kMostRows) return;
  const std::string label(metadata.label.substr(0, kLongestHeldText));
  if (metadata.name == "process_name") processes_[std::string(metadata.process)] = label;
  if (metadata.name == "thread_name")
    threads_[{std::string(metadata.process), std::string(metadata.thread)}] = label;
}

void TensorFlowEvents::hold(const TraceEvent& event) {
  if (finishing_ || held_.size() >= kMostHeldEvents) return;
  Held& held = held_.emplace_back(Held{event});
  TraceEvent& copy = held.event;
  copy.phase = copy.call_stack = {};
  for (std::string_view* text : {&copy.category, &copy.name, &copy.process, &copy.thread,
                                 &copy.label, &copy.long_name, &copy.copy_details}) {
    *text = held.texts.emplace_back(text->substr(0, kLongestHeldText));
  }
}

void TensorFlowEvents::add(const TraceEvent& event) {
  const auto process = processes_.find(event.process);
  if (process == processes_.end()) return hold(event);
  if (event.category == "Op") return add_timeline_event(event, process->second);
  const std::pair<std::string, std::string> row(event.process, event.thread);
  auto lane = lanes_.find(row);
  if (lane == lanes_.end()) {
    const auto thread = threads_.find(row);
    if (thread == threads_.end() && !finishing_) return hold(event);
    const std::string_view line = thread == threads_.end() ? std::string_view() : thread->second;
    lane = lanes_.try_emplace(row, builder_, process->second, line, event.thread).first;
  }
  lane->second.add(event);
}

void TensorFlowEvents::add_timeline_event(const TraceEvent& event, std::string_view process) {
  static const Pattern device_row(R"((?i)gpu:(\d+)/(stream:all|memcpy|stream))");
  static const Pattern gpu(R"((?i)gpu:\d)");
  if (const auto groups = device_row.groups_in(process)) {
    const int device = parse_integer<int>(groups->front()).value_or(0);
    // "stream:all" and "memcpy" repeat the rows of the single streams, where there are any.
    if (groups->back() == "stream") {
      gpus_with_streams_.insert(device);
    } else if (gpus_with_streams_.contains(device)) {
      return;
    } else if (!finishing_) {
      return hold(event);
    }
    const bool copies = event.name.starts_with("MEMCPY");
    return builder_.add(copies ? kind_of_copy(event.name) : kind_of_kernel(event.name), device,
                        builder_.thread(event.process, event.thread), event.name, event.time, 0, 0);
  }
  const std::uint16_t thread = builder_.thread(event.process, event.thread);
  if (event.label == "_SOURCE") {
    // Every device begins each run with this node.
    if (process_with_steps_.empty()) process_with_steps_ = process;
    if (process == process_with_steps_) builder_.add(model::HostKind::Step, thread, "", event.time);
    return;
  }
  builder_.add(gpu.found_in(process) ? model::HostKind::PlacedOperator : model::HostKind::Operator,
               thread, fmt::format("{}:{}", event.label, event.name), event.time);
}

void TensorFlowEvents::finish() {
  finishing_ = true;
  for (const Held& held : held_) add(held.event);
  if (held_.size() >= kMostHeldEvents && !builder_.trace().from_pytorch) {
    builder_.trace().warnings.push_back(
        builder_.trace().path + ": some events came before their row's name, and are left out");
  }
}

}  // namespace stoker::ingest

#include "ingest/traces/xla_lane.h"

#include "base/pattern.h"
#include "base/text.h"

namespace stoker::ingest {

XlaLane::XlaLane(TraceBuilder& builder, std::string_view plane, std::string_view line,
                 std::string_view line_id)
    : builder_(builder), feeds_input_(line.starts_with("tf_data_")) {
  static const Pattern gpu(R"(/device:GPU:(\d+))");
  if (const auto groups = gpu.groups_in(plane); groups && line.starts_with("Stream")) {
    device_ = parse_integer<int>(groups->front());
    stream_ = builder.thread(plane, line_id);
  } else if (contains(plane, "/host:CPU") && line != "Steps") {
    thread_ = builder.thread(plane, line_id);
  }
}

void XlaLane::add(const TraceEvent& event) {
  if (device_) add_to_device(event, *device_);
  if (thread_) add_to_host(event, *thread_);
}

void XlaLane::add_to_device(const TraceEvent& event, int device) {
  static const Pattern size(R"((?:size|num_bytes):(\d+))");
  const std::string_view name = event.name;
  model::DeviceKind kind = kind_of_kernel(name);
  std::int64_t bytes = 0;
  if (name.starts_with("Memset") || name.starts_with("FillBuffer")) {
    kind = model::DeviceKind::Fill;
  } else if (!event.copy_details.empty() || name.starts_with("Memcpy")) {
    kind = kind_of_copy(name);
    if (const auto groups = size.groups_in(event.copy_details))
      bytes = parse_integer(groups->front()).value_or(0);
  }
  builder_.add(kind, device, stream_, name, event.time, event.correlation, bytes);
}

void XlaLane::add_to_host(const TraceEvent& event, std::uint16_t thread) {
  using Kind = model::HostKind;
  // "scope/node:Type". The JSON form shows the type, and keeps the whole in `long_name`.
  static const Pattern operation(R"(^[\w./>-]+:(\w+)$)");
  // Arguments may follow the name, as "name#key=value#".
  std::string_view name = event.long_name.empty() ? event.name : event.long_name;
  const bool is_step = event.has_step_number || contains(name, "step_num=");
  name = name.substr(0, name.find('#'));

  if (is_step || name == "SessionRun") return builder_.add(Kind::Step, thread, "", event.time);
  if (feeds_input_ && !contains(name, "IteratorGetNext")) return;
  if (name.starts_with('$')) {
    // Python's calls name no folder, so the user's cannot be told from a library's.
    if (name.ends_with(" block_until_ready"))
      builder_.add(Kind::Runtime, thread, "block_until_ready", event.time);
  } else if (event.correlation != 0 || name.starts_with("hip") || name.starts_with("cuStream")) {
    builder_.add(Kind::Runtime, thread, name, event.time, event.correlation);
  } else {
    builder_.add(operation.found_in(name) ? Kind::Operator : Kind::Engine, thread, name,
                 event.time);
  }
}

}  // namespace stoker::ingest

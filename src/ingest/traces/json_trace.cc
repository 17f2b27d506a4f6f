#include <fmt/core.h>

#include "base/units.h"
#include "ingest/traces/json_event.h"
#include "ingest/traces/json_splitter.h"
#include "ingest/traces/kineto.h"
#include "ingest/traces/readers.h"
#include "ingest/traces/tensorflow_json.h"

namespace stoker::ingest {
namespace {

// A list that begins with this many things that are not events is some other list.
constexpr std::int64_t kMostStrangersAtStart = 10'000;

class JsonTraceReader {
 public:
  JsonTraceReader(ByteStream& stream, std::size_t most_detailed)
      : stream_(stream),
        splitter_(stream),
        builder_(stream.path(), most_detailed),
        kineto_(builder_),
        tensorflow_(builder_) {}

  model::Trace read() {
    const bool whole =
        (splitter_.peek() == '[' ? read_events() : read_members()) && !stream_.broke_off();
    tensorflow_.finish();
    const std::string& path = stream_.path();
    if (builder_.is_empty()) {
      if (!whole)
        throw Error(path + ": the JSON is cut short or damaged before any profiler event");
      throw UnknownKind(path +
                        ": JSON, but with no events of PyTorch's, TensorFlow's or JAX's profiler");
    }
    std::vector<std::string>& warnings = builder_.trace().warnings;
    if (!whole) {
      warnings.push_back(path +
                         " is cut short or damaged; this is what it holds. Profilers write "
                         "device events last, so some or all of those may be missing");
      builder_.trace().is_whole = events_closed_;
    }
    if (malformed_ > 0)
      warnings.push_back(
          fmt::format("{}: {} left out", path, count_of(malformed_, "malformed event")));
    return builder_.finish();
  }

 private:
  bool read_members() {
    splitter_.skip();
    while (splitter_.peek() == '"') {
      const std::string key(splitter_.value().value_or("").substr(0, 32));
      if (key == "\"traceEvents\"" && splitter_.peek() == '[') {
        if (!read_events()) return false;
        continue;
      }
      const std::optional<std::string_view> value = splitter_.value();
      if (!value) return false;
      if (key == "\"distributedInfo\"") {
        builder_.trace().rank = parser_.integer_member(*value, "rank");
        builder_.trace().world_size = parser_.integer_member(*value, "world_size");
      } else if (key == "\"deviceProperties\"") {
        for (const auto& [id, name] : parser_.device_names(*value)) builder_.name_device(id, name);
      }
    }
    return splitter_.peek() == '}';
  }

  bool read_events() {
    splitter_.skip();
    for (std::int64_t strangers = 0, events = 0; splitter_.peek() != ']';) {
      const std::optional<std::string_view> json = splitter_.value();
      if (!json) return false;
      const std::optional<TraceEvent> event = parser_.event(*json);
      malformed_ += !event;
      ++(event && !event->phase.empty() ? events : strangers);
      if (events == 0 && strangers > kMostStrangersAtStart)
        throw UnknownKind(stream_.path() + ": JSON, but not a profiler trace");
      if (!event) continue;
      if (event->phase == "M") tensorflow_.name(*event);
      if (event->phase != "X" || kineto_.add(*event)) continue;
      if (!builder_.trace().from_pytorch) tensorflow_.add(*event);
    }
    splitter_.skip();
    return events_closed_ = true;
  }

  ByteStream& stream_;
  JsonSplitter splitter_;
  JsonEventParser parser_;
  TraceBuilder builder_;
  KinetoEvents kineto_;
  TensorFlowEvents tensorflow_;
  std::int64_t malformed_ = 0;
  bool events_closed_ = false;
};

}  // namespace

model::Trace read_json_trace(ByteStream& stream, std::size_t most_detailed) {
  return JsonTraceReader(stream, most_detailed).read();
}

}  // namespace stoker::ingest

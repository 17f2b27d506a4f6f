#pragma once

#include <map>
#include <memory>
#include <string>

#include "ingest/traces/trace_event.h"

namespace stoker::ingest {

// Microseconds as JSON writes them. Exact, since a double cannot hold an epoch time's nanoseconds.
std::optional<Nanos> parse_microseconds(std::string_view text);

// Parses the values that JsonSplitter gives. Keeps simdjson's header out of other files.
class JsonEventParser {
 public:
  JsonEventParser();
  ~JsonEventParser();

  // Nothing if it is malformed. The result is valid until the next call.
  std::optional<TraceEvent> event(std::string_view json);

  std::optional<int> integer_member(std::string_view json, std::string_view name);
  // From Kineto's `deviceProperties`.
  std::map<int, std::string> device_names(std::string_view json);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stoker::ingest

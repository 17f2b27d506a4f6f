#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/intervals.h"

namespace stoker::ingest {

// The parts of one event that Stoker uses, in any format. It points into the reader's buffers.
struct TraceEvent {
  std::string_view phase;
  std::string_view category;
  std::string_view name;
  std::string_view process;
  std::string_view thread;
  Interval time;

  std::string_view label;  // The argument `name`.
  std::string_view long_name;
  std::string_view call_stack;
  std::string_view copy_details;
  std::string_view shapes;  // These two are JSON lists, with an element for each argument.
  std::string_view types;
  std::optional<int> device;
  std::uint32_t correlation = 0;
  std::uint32_t sequence = 0;
  std::int64_t bytes = 0;
  bool has_step_number = false;
};

// No clock reads more, and sums of a few such times cannot overflow.
constexpr Nanos kLatestTime = Nanos{1} << 62;
constexpr Nanos kLongestEvent = 30 * 24 * 3600 * kSecond;

// Nothing if the times are impossible.
inline std::optional<Interval> event_time(Nanos start, Nanos duration) {
  if (start < -kLongestEvent || start > kLatestTime || duration < 0 || duration > kLongestEvent)
    return std::nullopt;
  return Interval{start, start + duration};
}

}  // namespace stoker::ingest

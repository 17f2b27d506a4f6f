#pragma once

#include "ingest/traces/trace_builder.h"
#include "ingest/traces/trace_event.h"

namespace stoker::ingest {

// A row of a TensorFlow 2 or JAX profile: a line of an XPlane, or a thread of its JSON form.
class XlaLane {
 public:
  XlaLane(TraceBuilder& builder, std::string_view plane, std::string_view line,
          std::string_view line_id);

  // False for rows that repeat the time of others.
  bool is_wanted() const { return device_ || thread_; }
  void add(const TraceEvent& event);

 private:
  void add_to_device(const TraceEvent& event, int device);
  void add_to_host(const TraceEvent& event, std::uint16_t thread);

  TraceBuilder& builder_;
  std::optional<int> device_;
  std::uint16_t stream_ = 0;
  std::optional<std::uint16_t> thread_;
  bool feeds_input_ = false;
};

}  // namespace stoker::ingest

#pragma once

#include "ingest/traces/trace_builder.h"
#include "ingest/traces/trace_event.h"

namespace stoker::ingest {

// The events of PyTorch's profiler, under its old and its new categories.
class KinetoEvents {
 public:
  explicit KinetoEvents(TraceBuilder& builder) : builder_(builder) {}

  // False if the event is not one of PyTorch's.
  bool add(const TraceEvent& event);

 private:
  std::uint32_t operands_of(const TraceEvent& event);
  void add_operator(const TraceEvent& event, model::HostKind kind);
  std::optional<model::FrameId> frame_of(std::string_view text);
  model::StackId stack_of(std::string_view innermost_first);
  bool may_remember(std::string_view text);

  TraceBuilder& builder_;
  std::map<std::string, std::optional<model::FrameId>, std::less<>> frames_;
  std::map<std::string, model::StackId, std::less<>> stacks_;
  std::unordered_map<std::string, std::uint32_t> operands_;
  std::string key_;
  std::size_t bytes_remembered_ = 0;
};

}  // namespace stoker::ingest

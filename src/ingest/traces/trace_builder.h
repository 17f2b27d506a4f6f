#pragma once

#include <array>
#include <map>
#include <string_view>
#include <unordered_map>

#include "model/evidence/trace.h"

namespace stoker::ingest {

// About 130 MB, and as much again to analyse.
constexpr std::size_t kMostDetailedEvents = 4'000'000;

// Gathers a trace's events, in any order, in bounded memory. Totals cover every event; past the
// limit, single events are kept only for the earliest part of the trace.
class TraceBuilder {
 public:
  TraceBuilder(std::string path, std::size_t most_detailed);

  model::Trace& trace() { return trace_; }
  bool is_empty() const { return trace_.host_events.empty() && devices_.empty(); }

  std::uint16_t thread(std::string_view process, std::string_view thread);
  void name_device(int device, std::string_view name);
  void add(model::HostKind kind, std::uint16_t thread, std::string_view name, Interval time,
           std::uint32_t link = 0, std::uint32_t operands = 0, std::uint32_t sequence = 0);
  void add(model::DeviceKind kind, int device, std::uint16_t stream, std::string_view name,
           Interval time, std::uint32_t correlation, std::int64_t bytes);

  model::Trace finish();

 private:
  struct Lanes {
    std::deque<Interval> compute;
    std::deque<Interval> collectives;
    std::deque<Interval> copies;
  };

  model::NameId intern(std::string_view name, bool is_label = false);
  bool keeps_detail_at(Nanos start);

  model::Trace trace_;
  std::size_t most_detailed_;
  std::unordered_map<std::string_view, model::NameId> name_ids_;
  std::deque<std::string> unmasked_names_;  // The keys of `name_ids_` that the trace does not hold.
  std::size_t name_bytes_ = 0;
  std::unordered_map<std::string, std::uint16_t> threads_;
  std::map<int, Lanes> devices_;
  std::map<int, std::string> device_names_;
  std::size_t device_event_count_ = 0;
};

// Compute, or a collective of NCCL, RCCL or MSCCL.
model::DeviceKind kind_of_kernel(std::string_view name);
model::DeviceKind kind_of_copy(std::string_view name);

}  // namespace stoker::ingest

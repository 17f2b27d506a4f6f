#include "ingest/traces/trace_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "base/secrets.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "ingest/traces/labels.h"

namespace stoker::ingest {
namespace {

using model::DeviceKind;

constexpr std::size_t kLongestName = 4096;
constexpr std::size_t kMostNameBytes = 64 << 20;
constexpr std::size_t kBytesPerName = 128;
constexpr std::size_t kMostDeviceEvents = 48'000'000;
constexpr std::size_t kMostDevices = 1024;

// The length of the union of some lanes, each sorted by start.
Nanos union_of(std::initializer_list<const std::deque<Interval>*> lanes) {
  using Position = std::deque<Interval>::const_iterator;
  std::vector<std::pair<Position, Position>> rest;
  for (const auto* lane : lanes) {
    if (!lane->empty()) rest.emplace_back(lane->begin(), lane->end());
  }
  Nanos length = 0;
  Nanos reached = std::numeric_limits<Nanos>::min();
  while (!rest.empty()) {
    const auto lane = std::min_element(rest.begin(), rest.end(), [](const auto& a, const auto& b) {
      return a.first->start < b.first->start;
    });
    const Interval next = *lane->first++;
    length += std::max<Nanos>(next.end - std::max(next.start, reached), 0);
    reached = std::max(reached, next.end);
    if (lane->first == lane->second) rest.erase(lane);
  }
  return length;
}

template <typename Event>
void sort_by_time(std::deque<Event>& events) {
  std::stable_sort(events.begin(), events.end(), [](const Event& a, const Event& b) {
    return a.time.start != b.time.start ? a.time.start < b.time.start : a.time.end > b.time.end;
  });
}

}  // namespace

DeviceKind kind_of_kernel(std::string_view name) {
  const bool collective = contains(name, "nccl") || name.starts_with("rccl") ||
                          name.starts_with("msccl") || name.starts_with("Nccl");
  return collective ? DeviceKind::Collective : DeviceKind::Compute;
}

DeviceKind kind_of_copy(std::string_view name) {
  for (const char* mark : {"HtoD", "H2D", "HostToDevice"}) {
    if (contains(name, mark)) return DeviceKind::CopyIn;
  }
  for (const char* mark : {"DtoH", "D2H", "DeviceToHost"}) {
    if (contains(name, mark)) return DeviceKind::CopyOut;
  }
  return DeviceKind::CopyWithin;
}

TraceBuilder::TraceBuilder(std::string path, std::size_t most_detailed)
    : trace_{std::move(path)}, most_detailed_(most_detailed) {
  intern("(unnamed)");
}

model::NameId TraceBuilder::intern(std::string_view name, bool is_label) {
  name = name.substr(0, kLongestName);
  if (const auto known = name_ids_.find(name); known != name_ids_.end()) return known->second;
  if (name.empty() || name_bytes_ > kMostNameBytes) return 0;
  name_bytes_ += name.size() + kBytesPerName;
  trace_.totals.emplace_back();
  const std::string& shown =
      trace_.names.emplace_back(is_label ? mask_label(name) : mask_urls(name));
  return name_ids_[shown == name ? shown : unmasked_names_.emplace_back(name)] =
             trace_.totals.size() - 1;
}

std::uint16_t TraceBuilder::thread(std::string_view process, std::string_view thread) {
  constexpr std::uint16_t kLast = std::numeric_limits<std::uint16_t>::max();
  std::string key(process.substr(0, 64));
  key.append("/").append(thread.substr(0, 64));
  if (const auto known = threads_.find(key); known != threads_.end()) return known->second;
  if (threads_.size() == kLast) return kLast;
  return threads_.emplace(std::move(key), threads_.size()).first->second;
}

void TraceBuilder::name_device(int device, std::string_view name) {
  trace_.machine_has_gpus = true;
  if (device_names_.size() < kMostDevices) device_names_[device] = name.substr(0, kLongestName);
}

// Writers group events by kind, not by time, so the cut is a moment and not a place in the file.
bool TraceBuilder::keeps_detail_at(Nanos start) {
  if (trace_.host_events.size() + trace_.device_events.size() >= most_detailed_) {
    std::vector<Nanos> starts;
    starts.reserve(most_detailed_);
    for (const auto& event : trace_.host_events) starts.push_back(event.time.start);
    for (const auto& event : trace_.device_events) starts.push_back(event.time.start);
    const Nanos cut = quantile(std::move(starts), 0.6);
    const auto is_late = [cut](const auto& event) { return event.time.start >= cut; };
    std::erase_if(trace_.host_events, is_late);
    std::erase_if(trace_.device_events, is_late);
    trace_.detail_ends = cut;
  }
  return !trace_.detail_ends || start < *trace_.detail_ends;
}

void TraceBuilder::add(model::HostKind kind, std::uint16_t thread, std::string_view name,
                       Interval time, std::uint32_t link, std::uint32_t operands,
                       std::uint32_t sequence) {
  if (keeps_detail_at(time.start))
    trace_.host_events.push_back({time, intern(name, kind == model::HostKind::Annotation), link,
                                  thread, kind, operands, sequence});
}

void TraceBuilder::add(DeviceKind kind, int device, std::uint16_t stream, std::string_view name,
                       Interval time, std::uint32_t correlation, std::int64_t bytes) {
  Lanes& lanes = devices_[device];
  if (++device_event_count_ > kMostDeviceEvents || devices_.size() > kMostDevices) {
    throw Error(fmt::format("{}: over {} device events or {} devices; profile fewer steps",
                            trace_.path, format_number(kMostDeviceEvents), kMostDevices));
  }
  (kind == DeviceKind::Compute      ? lanes.compute
   : kind == DeviceKind::Collective ? lanes.collectives
                                    : lanes.copies)
      .push_back(time);
  const model::NameId id = intern(name);
  model::DeviceTotal& total = trace_.totals[id];
  total.kind = kind;
  ++total.count;
  if (__builtin_add_overflow(total.time, time.length(), &total.time) ||
      __builtin_add_overflow(total.bytes, bytes, &total.bytes)) {
    throw Error(trace_.path + ": its events have impossible durations or sizes");
  }
  if (keeps_detail_at(time.start))
    trace_.device_events.push_back(
        {time, id, correlation, kind, static_cast<std::uint16_t>(device), stream});
}

model::Trace TraceBuilder::finish() {
  for (auto& [device, lanes] : devices_) {
    Interval span{std::numeric_limits<Nanos>::max(), 0};
    const auto earlier = [](Interval a, Interval b) { return a.start < b.start; };
    for (std::deque<Interval>* lane : {&lanes.compute, &lanes.collectives, &lanes.copies}) {
      if (!std::is_sorted(lane->begin(), lane->end(), earlier))
        std::sort(lane->begin(), lane->end(), earlier);
      for (const Interval time : *lane)
        span = {std::min(span.start, time.start), std::max(span.end, time.end)};
    }
    const Nanos compute = union_of({&lanes.compute});
    const Nanos communication = union_of({&lanes.collectives});
    trace_.devices.push_back(
        {trace_.rank.value_or(0), device, device_names_[device], span.length(),
         union_of({&lanes.compute, &lanes.collectives, &lanes.copies}), compute, communication,
         compute + communication - union_of({&lanes.compute, &lanes.collectives}),
         union_of({&lanes.copies})});
  }
  devices_.clear();
  sort_by_time(trace_.host_events);
  sort_by_time(trace_.device_events);
  return std::move(trace_);
}

}  // namespace stoker::ingest

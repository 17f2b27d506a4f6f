#include "timeline/traces/trace_summary.h"

#include <map>

#include "base/statistics.h"

namespace stoker::timeline {
namespace {

using model::Tally;

constexpr std::size_t kMostTallies = 20;

class Tallies {
 public:
  Tally& add(std::string_view name, Nanos time, std::int64_t count = 1) {
    Tally& tally = tallies_[name];
    tally.count += count;
    tally.time += time;
    return tally;
  }

  std::vector<Tally> costliest() const {
    std::vector<std::pair<std::string_view, Tally>> sorted(tallies_.begin(), tallies_.end());
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const auto& a, const auto& b) { return a.second.time > b.second.time; });
    std::vector<Tally> top;
    for (std::size_t i = 0; i < std::min(sorted.size(), kMostTallies); ++i) {
      top.push_back(sorted[i].second);
      top.back().name = sorted[i].first;
    }
    return top;
  }

 private:
  std::map<std::string_view, Tally> tallies_;
};

void tally_device_events(const model::Trace& trace, model::TraceSummary& summary) {
  Tallies kernels;
  Tallies copies;
  for (std::size_t name = 0; name < trace.totals.size(); ++name) {
    const model::DeviceTotal& total = trace.totals[name];
    if (total.count == 0) continue;
    Tally& tally =
        (is_kernel(total.kind) ? kernels : copies).add(trace.names[name], total.time, total.count);
    if (total.bytes > 0) tally.bytes = total.bytes;
  }
  summary.kernels = kernels.costliest();
  summary.copies = copies.costliest();
}

void tally_operations(const model::Trace& trace, const Operations& operations, Interval window,
                      const HostActivity& host, model::TraceSummary& summary) {
  Tallies operators;
  for (const Operation& operation : operations.all) {
    const model::HostEvent& event = *operation.event;
    if (event.kind == model::HostKind::Runtime || !window.contains(event.time.start)) continue;
    Tally& tally = operators.add(operator_name(trace, event), event.time.length());
    if (operation.launches > 0)
      tally.device_time = tally.device_time.value_or(0) + operation.device_time;
  }
  summary.operators = operators.costliest();

  Tallies waits;
  std::optional<std::size_t> previous;
  for (const Wait& wait : operations.waits) {
    if (!wait.is_synchronisation || !window.contains(wait.time.start)) continue;
    // A blocking copy is a copy call and then a synchronisation.
    waits.add(operator_name(trace, *operations.all[wait.operation].event), wait.time.length(),
              std::exchange(previous, wait.operation) != wait.operation);
  }
  summary.synchronisations = waits.costliest();

  Tallies on_cpu;
  for (const Operation* operation : host.cpu_operators)
    on_cpu.add(operator_name(trace, *operation->event), operation->event->time.length());
  summary.cpu_operators = on_cpu.costliest();
}

// A gap counts once, for whatever the host spent most of it on; its time is divided exactly.
std::vector<Tally> tally_idle_time(const HostActivity& host, const DeviceTimeline& device) {
  Tallies idle;
  auto first = host.stretches.begin();
  for (const Interval gap : device.idle.parts()) {
    while (first->time.end <= gap.start) ++first;
    std::map<std::string_view, Nanos> parts;
    for (auto stretch = first; stretch != host.stretches.end() && stretch->time.start < gap.end;
         ++stretch)
      parts[name_of(bucket_of(stretch->work))] += stretch->time.within(gap).length();
    const std::string_view most = largest_first(parts).front().first;
    for (const auto& [name, time] : parts) idle.add(name, time, name == most);
  }
  for (const auto& [name, held] : {std::pair("behind_collective", &device.held_by_collective),
                                   std::pair("behind_copy", &device.held_by_copy)}) {
    if (!held->empty()) idle.add(name, held->length(), std::ssize(held->parts()));
  }
  return idle.costliest();
}

std::optional<model::Launches> count_launches(const model::Trace& trace,
                                              const Operations& operations, Interval window) {
  model::Launches launches;
  std::vector<Nanos> lengths;
  const model::HostEvent* previous = nullptr;
  for (std::size_t i = 0; i < trace.device_events.size(); ++i) {
    const model::DeviceEvent& event = trace.device_events[i];
    const model::HostEvent* launch = operations.launch_of[i];
    if (event.kind != model::DeviceKind::Compute ||
        !window.contains((launch ? launch->time : event.time).start))
      continue;
    lengths.push_back(event.time.length());
    // One launch of a graph runs many kernels.
    if (launch == nullptr || std::exchange(previous, launch) == launch) continue;
    launches.host_time += launch->time.length();
    launches.shorter_than_launch += event.time.length() < launch->time.length();
  }
  if (lengths.empty()) return std::nullopt;
  launches.count = std::ssize(lengths);
  launches.median_kernel = median(std::move(lengths));
  return launches;
}

}  // namespace

model::TraceSummary summarise_trace(const model::Trace& trace, const Operations& operations,
                                    const TraceSteps& steps, const HostActivity& host,
                                    const std::optional<DeviceTimeline>& device) {
  model::TraceSummary summary{trace.path, trace.from_pytorch, steps.count(), steps.window.length()};
  tally_device_events(trace, summary);
  tally_operations(trace, operations, steps.window, host, summary);
  if (device) summary.idle = tally_idle_time(host, *device);
  summary.launches = count_launches(trace, operations, steps.window);
  return summary;
}

}  // namespace stoker::timeline

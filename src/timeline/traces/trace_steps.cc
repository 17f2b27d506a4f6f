#include "timeline/traces/trace_steps.h"

#include <algorithm>

#include "base/statistics.h"
#include "model/thresholds.h"

namespace stoker::timeline {
namespace {

template <typename Events>
Interval extent_of(const Events& events) {
  Interval extent = events.empty() ? Interval{} : events.front().time;
  for (const auto& event : events) extent.end = std::max(extent.end, event.time.end);
  return extent;
}

std::vector<Nanos> bounds_from_marks(const model::Trace& trace, const Operations& operations) {
  std::vector<Interval> marks;
  for (const model::HostEvent& event : trace.host_events) {
    if (event.kind != model::HostKind::Step || event.thread != operations.main_thread) continue;
    if (marks.empty() || event.time.start > marks.back().end - marks.back().length() / 2)
      marks.push_back(event.time);
  }
  // The profiler opens a step after the last one, and closes it as it stops.
  while (!marks.empty() && trace.from_pytorch &&
         std::none_of(operations.all.rbegin(), operations.all.rend(),
                      [&](const Operation& each) {
                        return each.event->time.start >= marks.back().start &&
                               (each.launches > 0 || each.event->kind == model::HostKind::Operator);
                      }) &&
         marks.size() > 1) {
    marks.pop_back();
  }
  if (marks.empty()) return {};
  std::vector<Nanos> bounds;
  bounds.reserve(marks.size() + 1);
  for (const Interval mark : marks) bounds.push_back(mark.start);
  const bool marks_starts_only =
      !trace.from_pytorch && marks.back().length() < threshold::kLongestInstantMark;
  bounds.push_back(marks_starts_only ? std::max(extent_of(trace.host_events).end,
                                                extent_of(trace.device_events).end)
                                     : marks.back().end);
  return bounds;
}

Steps steps_from_work(const model::Trace& trace, const Operations& operations) {
  std::vector<model::Span> spans;
  for (const model::HostEvent& event : trace.host_events) {
    const NameRole& role = operations.roles[event.name];
    if (event.thread != operations.main_thread) continue;
    if (!role.ends_step && role.work != Work::LoaderWait) continue;
    spans.push_back({.kind = role.ends_step ? model::SpanKind::Optimizer : model::SpanKind::Batch,
                     .subject = static_cast<int>(event.name),
                     .start = event.time.start,
                     .end = event.time.end});
  }
  Steps steps = find_steps(spans, 0);
  steps.passes.clear();
  return steps;
}

int count_warmup(const std::vector<Nanos>& bounds) {
  std::vector<Nanos> lengths;
  for (std::size_t i = 1; i < bounds.size(); ++i) lengths.push_back(bounds[i] - bounds[i - 1]);
  const int count = static_cast<int>(lengths.size());
  const Nanos usual = median(std::vector(lengths.begin() + count / 2, lengths.end()));
  int warmup = 0;
  while (warmup < count / 2 && lengths[warmup] > threshold::kWarmupSlowness * usual) ++warmup;
  return warmup;
}

// How long the device went on after `time` with what had been queued by then.
Nanos backlog_at(Nanos time, const model::Trace& trace, const Operations& operations) {
  Nanos done = time;
  for (std::size_t i = 0; i < trace.device_events.size(); ++i) {
    const model::HostEvent* launch = operations.launch_of[i];
    if (launch != nullptr && launch->time.start < time)
      done = std::max(done, trace.device_events[i].time.end);
  }
  return done - time;
}

}  // namespace

TraceSteps find_trace_steps(const model::Trace& trace, const Operations& operations) {
  TraceSteps steps{.bounds = bounds_from_marks(trace, operations)};
  std::vector<Nanos>& bounds = steps.bounds;
  const bool marked = !bounds.empty();
  if (!marked && trace.from_pytorch) {
    Steps inferred = steps_from_work(trace, operations);
    steps.source = inferred.source;
    bounds = std::move(inferred.ends);
  }
  const Interval on_device = extent_of(trace.device_events);
  std::optional<Nanos> known_until = trace.detail_ends;
  if (!trace.is_whole && on_device.length() > 0) known_until = on_device.end;
  if (known_until) std::erase_if(bounds, [&](Nanos bound) { return bound > *known_until; });
  bounds.erase(std::unique(bounds.begin(), bounds.end()), bounds.end());
  if (bounds.size() < 2) {
    return {.window = on_device.length() > 0 ? on_device : extent_of(trace.host_events)};
  }
  steps.seen = steps.count() + !marked;
  const int dropped = count_warmup(bounds);
  steps.warmup = dropped + !marked;
  bounds.erase(bounds.begin(), bounds.begin() + dropped);

  if (!trace.device_events.empty() && operations.launch_of.front() != nullptr &&
      on_device.start - operations.launch_of.front()->time.end >
          threshold::kQueuedBehindSomething) {
    steps.unseen_backlog = {bounds.front(), std::max(on_device.start, bounds.front())};
  }
  // The steps last until the device has caught up as far as it had at their start.
  if (marked && !known_until) {
    const Nanos at_start =
        std::max(backlog_at(bounds.front(), trace, operations), steps.unseen_backlog.length());
    bounds.back() += std::max<Nanos>(backlog_at(bounds.back(), trace, operations) - at_start, 0);
  }
  steps.window = {bounds.front(), bounds.back()};
  return steps;
}

}  // namespace stoker::timeline

#include "diagnose/traces/device_activity.h"

#include <limits>

#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

using model::DeviceKind;

bool is_useful(DeviceKind kind) { return kind != DeviceKind::Collective && !crosses_the_bus(kind); }

// When useful work had been queued and had not begun. Work with no known launch counts as queued
// all along, which blames a collective that may be innocent; only old TensorFlow is like that.
IntervalSet times_with_work_queued(const model::Trace& trace, const Operations& operations,
                                   Interval window) {
  const bool shows_launches = std::any_of(operations.launch_of.begin(), operations.launch_of.end(),
                                          [](const auto* launch) { return launch != nullptr; });
  if (!shows_launches) return IntervalSet({window});
  std::vector<Interval> queued;
  for (std::size_t i = 0; i < trace.device_events.size(); ++i) {
    const model::DeviceEvent& event = trace.device_events[i];
    const model::HostEvent* launch = operations.launch_of[i];
    if (is_useful(event.kind) && launch != nullptr)
      queued.push_back({launch->time.end, event.time.start});
  }
  return IntervalSet(std::move(queued));
}

}  // namespace

DeviceActivity find_device_activity(const model::Trace& trace, const Operations& operations,
                                    const TraceSteps& steps, const IntervalSet& host_waits) {
  std::vector<Interval> useful = {steps.unseen_backlog};
  std::vector<Interval> collectives;
  std::vector<Interval> copies;
  for (const model::DeviceEvent& event : trace.device_events) {
    (is_useful(event.kind)         ? useful
     : crosses_the_bus(event.kind) ? copies
                                   : collectives)
        .push_back(event.time);
  }
  DeviceActivity activity{IntervalSet(std::move(useful)), IntervalSet(std::move(collectives)),
                          IntervalSet(std::move(copies))};
  const IntervalSet idle = IntervalSet({steps.window}).without(activity.useful);
  const IntervalSet held =
      idle.within(times_with_work_queued(trace, operations, steps.window).with(host_waits));
  activity.held_by_collective = held.within(activity.collectives);
  activity.held_by_copy = held.without(activity.collectives).within(activity.copies);
  activity.starved = idle.without(activity.held_by_collective).without(activity.held_by_copy);
  return activity;
}

}  // namespace stoker::diagnose

#pragma once

#include <vector>

#include "model/events.h"

namespace stoker::diagnose {

// When an asynchronous device had nothing to do.
struct DeviceTimeline {
  // How long the device worked on what the host queued in an interval.
  struct Work {
    Interval queued_in;
    Nanos busy = 0;
  };

  IntervalSet timed;  // The times about which `idle` speaks.
  IntervalSet idle;
  std::vector<Work> work;
  Nanos long_backlog = 0;  // The device is rarely further behind the host than this.
};

// From the hook's timing events.
DeviceTimeline timeline_from_marks(const std::vector<model::Span>& spans);

}  // namespace stoker::diagnose

#pragma once

#include <vector>

#include "model/evidence/events.h"

namespace stoker::timeline {

// When an asynchronous device had nothing to do.
struct DeviceTimeline {
  // How long the device worked on what the host queued in an interval.
  struct Work {
    Interval queued_in;
    Nanos busy = 0;
    Nanos elapsed = 0;  // On the device, at work or not.
    bool waits_for_ranks = false;
  };

  IntervalSet timed;  // The times about which `idle` speaks.
  IntervalSet idle;   // With nothing queued.
  // Only a trace shows these: more idle time, with work queued behind a collective or a copy,
  IntervalSet held_by_collective;
  IntervalSet held_by_copy;
  // the parts of `idle` between the model's kernels and under its operators on the CPU,
  IntervalSet between_launches;
  IntervalSet under_cpu_operators;
  // and when the host waited while the device worked.
  IntervalSet blocking;
  std::vector<Work> work;
  std::vector<double> backlogs_at_batches_ms;
  Nanos long_backlog = 0;  // The device is rarely further behind the host than this.
};

// From the hook's timing events.
DeviceTimeline timeline_from_marks(const std::vector<model::Span>& spans);

}  // namespace stoker::timeline

#pragma once

#include "timeline/steps.h"
#include "timeline/traces/operations.h"

namespace stoker::timeline {

struct TraceSteps {
  model::StepSource source = model::StepSource::Profiler;
  int seen = 0;
  int warmup = 0;
  // The bounds of the steps after warm-up: one more than there are steps, or none.
  std::vector<Nanos> bounds;
  // The steps, or without any all of the device's work.
  Interval window;
  // The device was still working off what was queued before the profiler started.
  Interval unseen_backlog;

  int count() const { return bounds.empty() ? 0 : static_cast<int>(bounds.size()) - 1; }
};

// From the profiler's step marks, or else as in a live run from updates and batches.
TraceSteps find_trace_steps(const model::Trace& trace, const Operations& operations);

}  // namespace stoker::timeline

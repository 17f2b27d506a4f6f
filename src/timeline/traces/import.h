#pragma once

#include "model/evidence/trace.h"
#include "timeline/timeline.h"

namespace stoker::timeline {

// A profiler's trace as a timeline, with what that points into.
struct ImportedTrace {
  std::vector<model::Span> spans;
  int steps_seen = 0;
  int warmup_steps = 0;
  // With no steps to be found, its one step is all of the device's work.
  Timeline timeline;
};

// Adds the Python stacks that it finds to the trace's table.
ImportedTrace import_trace(model::Trace& trace);

}  // namespace stoker::timeline

#pragma once

#include "attribution/stack_reading.h"
#include "timeline/traces/operations.h"

namespace stoker::timeline {

// A time in which the host did one kind of work, under one Python stack and one operator.
struct HostStretch {
  Interval time;
  Work work = Work::Unexplained;
  model::StackId stack = model::kNoStack;
};

struct HostActivity {
  std::vector<HostStretch> stretches;  // They fill the window, in order.
  IntervalSet synchronising;
  IntervalSet in_cpu_operators;
  std::vector<const Operation*> cpu_operators;
};

// Adds the Python stacks that it finds to the trace's table.
HostActivity find_host_activity(model::Trace& trace, const Operations& operations, Interval window,
                                int steps, attribution::StackReader& reader);

}  // namespace stoker::timeline

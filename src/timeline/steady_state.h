#pragma once

#include "model/evidence/run.h"
#include "timeline/steps.h"

namespace stoker::timeline {

// The consecutive steps from which every figure is taken.
struct SteadyState {
  Interval window;
  int first_step = 0;  // The number of steps before it.
  int steps = 0;
  bool compiler_gave_up = false;
  bool avoids_pause = false;  // The job paused outside it.
};

// The times in which the job was suspended, in a debugger, or waiting for its user.
IntervalSet pauses_of(const model::Run& run, const model::Process& process);

SteadyState find_steady_state(const model::Run& run, const model::Process& process,
                              const Steps& steps);

}  // namespace stoker::timeline

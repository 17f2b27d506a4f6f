#pragma once

#include "diagnose/steps.h"

namespace stoker::diagnose {

// The consecutive steps from which every figure is taken.
struct SteadyState {
  Interval window;
  int first_step = 0;  // The number of steps before it.
  int steps = 0;
  bool avoids_pause = false;  // The job was suspended, or in a debugger, outside it.
};

bool reached_recompile_limit(const model::Process& process);

SteadyState find_steady_state(const model::Run& run, const model::Process& process,
                              const Steps& steps);

}  // namespace stoker::diagnose

#pragma once

#include "forecast/pipeline.h"

namespace stoker::forecast {

// The first rank's mean step, in the steady state.
struct Outcome {
  double step_ms = 0;
  double input_ms = 0;  // Waiting for batches, or loading them itself.
  double ranks_ms = 0;  // Waiting for the other ranks.
};

// Threads share the cores and the storage equally. Batches are ordered and delivered as PyTorch's
// DataLoader does it: from each worker in turn, with one more ordered whenever one is taken.
Outcome simulate(const Pipeline& pipeline);

// The mean speed of a thread, against one with a core to itself, while this many CPUs are busy.
double speed_of_shared_cores(const Pipeline& pipeline, double busy_cpus);

}  // namespace stoker::forecast

#pragma once

#include "launch/placement/gpu_choice.h"

namespace stoker::launch {

// Gives the hook a plan for every number of local ranks, since only the ranks will know which it is.
// Returns the plan for the number that the command suggests, as `taskset` lines.
std::string plan_pinning(const std::vector<ListedGpu>& gpus, bool uses_no_gpu, RunOptions& options);

}  // namespace stoker::launch

#pragma once

#include "model/evidence/run.h"

namespace stoker::timeline {

// The processes on a GPU during `window`, those with most memory first.
std::vector<model::GpuHolder> gpu_holders(const model::Run& run, int gpu, Interval window);

// In a container NVML gives the host's pids, or leaves other containers' processes out. This finds
// the trainer among the holders, gives it its own pid, and adds a holder for any that is hidden.
void find_trainer_among_holders(const model::Run& run, const model::Process& trainer,
                                model::GpuSummary& gpu);

}  // namespace stoker::timeline

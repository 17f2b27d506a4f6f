#pragma once

#include "model/evidence/run.h"

namespace stoker::timeline {

// Every GPU of the machine, over `window`.
std::vector<model::GpuSummary> gpu_loads(const model::Run& run, Interval window);

// The one that `trainer` uses, if that can be told.
std::optional<model::GpuSummary> gpu_of(const model::Run& run, const model::Process& trainer,
                                        Interval window);

// Why NVML says nothing of any GPU, or empty.
std::string why_no_gpus(const model::Run& run);

}  // namespace stoker::timeline

#pragma once

#include "model/evidence/operators.h"

namespace stoker::timeline {

// By the name that CUDA or NVML gives it. Nothing for one that the table lacks.
std::optional<model::Peak> peak_of_gpu(std::string_view name);

}  // namespace stoker::timeline

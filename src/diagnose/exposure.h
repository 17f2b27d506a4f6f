#pragma once

#include "diagnose/training.h"

namespace stoker::diagnose {

// Timing events cannot see between the model's kernels, and NVML cannot see what the host was doing
// while the device was idle. This settles a live job's exposed time from whichever there are.
void settle_exposure(Training& training);

}  // namespace stoker::diagnose

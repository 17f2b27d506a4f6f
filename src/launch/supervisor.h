#pragma once

#include "launch/run_options.h"

namespace stoker::launch {

// Runs the job, has it recorded and prints the diagnosis. Returns the job's exit code; if a signal
// ended the job, ends this process by the same signal.
int run(RunOptions options);

}  // namespace stoker::launch

#pragma once

#include "tune/sandbox/call.h"

namespace stoker::tune {

// Whether a process or thread descends from this process, which is the trial's subreaper.
bool is_in_trial(int pid);

// Keeps a trial from signalling or taking over a process outside it.
Rules process_rules();

}  // namespace stoker::tune

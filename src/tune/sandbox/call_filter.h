#pragma once

#include "tune/sandbox/call.h"

namespace stoker::tune {

// For good: makes this thread and its descendants wait at each call that has a rule, until it is
// answered through the descriptor returned. Once that is closed, such calls fail.
Fd install_call_filter(const Rules& rules);

}  // namespace stoker::tune

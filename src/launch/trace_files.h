#pragma once

#include "model/evidence/events.h"

namespace stoker::launch {

// Masks the labels in the trace that a note on the topic "trace" says was taken. A trace that
// cannot be masked is removed, and the note then says that none was taken, and why.
void mask_trace_files(model::Note& note);

}  // namespace stoker::launch

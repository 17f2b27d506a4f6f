#pragma once

#include "model/evidence/run.h"

namespace stoker::timeline {

// Adds to a run that had no hook the spans and notes that its samples imply, so that the same
// steps, ledger and rules apply. A trainer whose phases are too brief to count gets none.
void infer_spans(model::Run& run);

}  // namespace stoker::timeline

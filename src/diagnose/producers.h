#pragma once

#include "diagnose/training.h"

namespace stoker::diagnose {

// Where the loop waits for a thread or process of the job that is no loader's, charges the wait to
// what that one is doing: saving, logging, or else making batches.
void charge_waits_for_producers(Training& training);

}  // namespace stoker::diagnose

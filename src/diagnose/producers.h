#pragma once

#include "diagnose/training.h"

namespace stoker::diagnose {

// Checkpoint or Logging if that is what these threads mostly do, and else ProducerWait.
Work work_of_helpers(const LoadingProfile& profile, const model::StackTable& table);

// Where the loop waits for a thread or process of the job that is no loader's, charges the wait to
// what that one is doing: saving, logging, or else making batches.
void charge_waits_for_producers(Training& training);

// Takes out of the model's time what it spent waiting while another thread held the GIL.
void charge_waits_for_gil(Training& training);

}  // namespace stoker::diagnose

#pragma once

#include <vector>

#include "model/diagnosis.h"

namespace stoker::diagnose {

enum class JobState { Over, Running };

// `runs` are the recordings of one job; there must be at least one.
model::Diagnosis diagnose(const std::vector<model::Run>& runs, JobState state = JobState::Over);

// How much steady state the run holds so far.
Nanos steady_time(const model::Run& run);

}  // namespace stoker::diagnose

#pragma once

#include <vector>

#include "diagnose/options.h"
#include "model/diagnosis.h"

namespace stoker::diagnose {

// `runs` are the recordings of one job; there must be at least one.
model::Diagnosis diagnose(const std::vector<model::Run>& runs, const Options& options = {});

// How much steady state the run holds so far; none until a trace that was asked for is taken.
Nanos steady_time(const model::Run& run);

}  // namespace stoker::diagnose

#pragma once

#include "diagnose/traces/trace_diagnosis.h"

namespace stoker::diagnose {

// One diagnosis for the traces of a job's ranks, with the straggler among them if there is one.
model::Diagnosis combine_traces(std::vector<TracedRank> ranks);

// Adds to a live run what only a trace of it shows: its kernels, and why the device was idle
// within the model.
void add_trace(model::Diagnosis traced, model::Diagnosis& live);

}  // namespace stoker::diagnose

#pragma once

#include "model/run.h"

namespace stoker::diagnose {

// Consecutive samples in one phase of the step. `count` is how many.
// The subject is a number for the user's line that began it.
std::vector<model::Span> phases_in(const model::Run& run, const model::Process& process,
                                   std::map<const model::Frame*, int>& line_numbers);

bool is_loader_worker(const model::Run& run, const model::Process& process);

}  // namespace stoker::diagnose

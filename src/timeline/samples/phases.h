#pragma once

#include "model/evidence/run.h"

namespace stoker::timeline {

// With no hook to say which thread trains or fetches, it is taken to be the main one.
std::vector<model::Sample> main_thread_samples(const model::Process& process);

// Consecutive samples in one phase of the step. `count` is how many.
// The subject is a number for the user's line that began it.
std::vector<model::Span> phases_in(const model::Run& run, const model::Process& process,
                                   std::map<const model::Frame*, int>& line_numbers);

// The same, with the model's three phases as one: on a device each may be too brief to count.
std::vector<model::Span> launching_in(const model::Run& run, const model::Process& process);

bool is_loader_worker(const model::Run& run, const model::Process& process);

}  // namespace stoker::timeline

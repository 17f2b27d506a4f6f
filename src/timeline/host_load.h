#pragma once

#include <string>

#include "model/result/diagnosis.h"

namespace stoker::timeline {

model::HostSummary host_load(const model::Run& run, Interval window);

// Bytes per second, from storage or its cache.
std::optional<double> reading_rate(const model::Process& process, Interval window);

// Rates are taken over the part of `window` in which the process was seen.
model::ProcessSummary process_load(const model::Process& process, std::string role,
                                   Interval window);

// The usual number of its threads that are at work, or 0 if they were not counted.
int busy_threads_of(const model::Process& process, Interval window);

}  // namespace stoker::timeline

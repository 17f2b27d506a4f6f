#pragma once

#include "timeline/timeline.h"
#include "timeline/traces/host_activity.h"
#include "timeline/traces/trace_steps.h"

namespace stoker::timeline {

// Kernels and copies are totalled over the whole file, and the rest over the steps' window.
model::TraceSummary summarise_trace(const model::Trace& trace, const Operations& operations,
                                    const TraceSteps& steps, const HostActivity& host,
                                    const std::optional<DeviceTimeline>& device);

}  // namespace stoker::timeline

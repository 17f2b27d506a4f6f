#pragma once

#include "diagnose/traces/device_activity.h"
#include "diagnose/traces/host_activity.h"

namespace stoker::diagnose {

// Kernels and copies are totalled over the whole file, and the rest over the steps' window.
model::TraceSummary summarise_trace(const model::Trace& trace, const Operations& operations,
                                    const TraceSteps& steps, const HostActivity& host,
                                    const DeviceActivity& device);

}  // namespace stoker::diagnose

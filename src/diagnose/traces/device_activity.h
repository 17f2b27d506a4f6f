#pragma once

#include "diagnose/traces/trace_steps.h"

namespace stoker::diagnose {

// When a trace's devices, taken together, were doing what.
struct DeviceActivity {
  IntervalSet useful;  // Compute, memsets and copies within a device.
  IntervalSet collectives;
  IntervalSet copies;

  // These divide the rest of the window.
  IntervalSet held_by_collective;  // Work was queued, or the host waiting, behind a collective.
  IntervalSet held_by_copy;
  IntervalSet starved;  // Nothing was queued.
};

// `host_waits` is when the host was blocked on the device.
DeviceActivity find_device_activity(const model::Trace& trace, const Operations& operations,
                                    const TraceSteps& steps, const IntervalSet& host_waits);

}  // namespace stoker::diagnose

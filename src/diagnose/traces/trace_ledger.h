#pragma once

#include "diagnose/ledger.h"
#include "diagnose/traces/device_activity.h"
#include "diagnose/traces/host_activity.h"

namespace stoker::diagnose {

// A trace gives exactly what a live run estimates from samples. `device` is null on the CPU.
Ledger trace_ledger(const HostActivity& host, const DeviceActivity* device, int steps,
                    StackReader& reader);

}  // namespace stoker::diagnose

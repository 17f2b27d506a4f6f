#pragma once

#include "model/diagnosis.h"
#include "model/flight_dump.h"

namespace stoker::diagnose {

// The collective that never completed, and the ranks that it waits for.
model::Diagnosis diagnose_dumps(const std::vector<model::FlightDump>& dumps);

}  // namespace stoker::diagnose

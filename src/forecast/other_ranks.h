#pragma once

#include "model/result/diagnosis.h"

namespace stoker::forecast {

// For findings about the time that ranks spend in collectives.
void forecast_waits_for_ranks(std::vector<model::Finding>& findings, double step_ms);

// Each rank's forecasts know only of the ranks on its own host. This makes them the job's.
void allow_for_other_ranks(model::Diagnosis& job);

}  // namespace stoker::forecast

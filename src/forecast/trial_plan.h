#pragma once

#include "forecast/forecaster.h"
#include "model/result/finding.h"

namespace stoker::forecast {

// Sets of settings that may speed the job up, the most promising first. `forecaster` is null if the
// run could not be replayed; then they come from the fixes alone.
std::vector<model::Proposal> plan_trials(const std::vector<model::Finding>& findings,
                                         const Forecaster* forecaster);

// Takes the workers from loaders that the loop waits for longer than it would take to load. That
// gains more than a replay shows, since workers also slow the loop's own work.
std::vector<model::Proposal> plan_last_trials(const Facts& facts);

}  // namespace stoker::forecast

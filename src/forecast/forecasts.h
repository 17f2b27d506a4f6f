#pragma once

#include "forecast/what_if.h"

namespace stoker::forecast {

// Why the job cannot be replayed at all, if it cannot.
std::optional<model::Notice> obstacle_to_replay(const Facts& facts);

// For findings that a replay of one rank cannot show.
std::optional<model::Proposal> ceiling_of_all_fixes(const std::vector<model::Finding>& findings,
                                                    double step_ms);

// Gives the fixes of one rank their settings and forecasts, and plans trials for `tune`.
model::Forecasts forecast_fixes(const Facts& facts, const std::vector<const Facts*>& peers,
                                std::vector<model::Finding>& findings,
                                const std::optional<WhatIf>& question);

}  // namespace stoker::forecast

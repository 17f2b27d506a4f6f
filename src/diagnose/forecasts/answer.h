#pragma once

#include "diagnose/forecasts/forecaster.h"
#include "diagnose/options.h"

namespace stoker::diagnose::forecasts {

// Answers --what-if. Without a forecaster, `obstacle` says why there is none.
model::Prospect answer(const WhatIf& question, const Training& training,
                       const Forecaster* forecaster, const std::string& obstacle);

}  // namespace stoker::diagnose::forecasts

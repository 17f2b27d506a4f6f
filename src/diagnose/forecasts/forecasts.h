#pragma once

#include "diagnose/options.h"
#include "diagnose/training.h"

namespace stoker::diagnose {

// Gives the diagnosis's fixes their settings and forecasts, and fills in its outlook.
void add_forecasts(const Training& training, const Options& options, model::Diagnosis& diagnosis);

// Once ranks are combined: no fix to one rank can make the job faster than the others are.
void forecast_for_job(model::Diagnosis& diagnosis);

}  // namespace stoker::diagnose

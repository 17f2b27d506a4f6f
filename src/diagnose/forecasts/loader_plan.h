#pragma once

#include "diagnose/forecasts/forecaster.h"
#include "forecast/settings.h"

// Searches for a replayed loader's best settings.
namespace stoker::diagnose::forecasts {

// The most workers whose processes and queued batches fit in memory and /dev/shm.
int most_workers_that_fit(const Loader& loader, int prefetch, const Training& training);

// The fewest workers that come close to the best speed, once `given` is done.
int best_workers(const Forecaster& forecaster, int index, const Change& given);

model::WorkerCurve worker_curve(const Forecaster& forecaster, int index);

// Only those that differ from the recorded ones, and that gain something.
forecast::Settings best_settings(const Forecaster& forecaster, int index, Change given,
                                 bool keeps_results);

}  // namespace stoker::diagnose::forecasts

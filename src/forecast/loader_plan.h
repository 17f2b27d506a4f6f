#pragma once

// Searches for a replayed loader's best settings.
#include "forecast/forecaster.h"

namespace stoker::forecast {

// The most workers whose processes and queued batches fit in memory and /dev/shm.
int most_workers_that_fit(const Loader& loader, int prefetch, const Facts& facts);

// The first of `values` whose gain comes close to the best of them.
int first_near_best(const std::vector<int>& values, const std::function<double(int)>& gain);

// The fewest workers that come close to the best speed, once `given` is done.
int best_workers(const Forecaster& forecaster, int index, Change change);

model::WorkerCurve worker_curve(const Forecaster& forecaster, int index);

// Only those that differ from the recorded ones, and that gain something.
model::Settings best_settings(const Forecaster& forecaster, int index, Change given,
                              bool keeps_results);

}  // namespace stoker::forecast

#pragma once

#include "diagnose/training.h"
#include "forecast/pipeline.h"

namespace stoker::diagnose::forecasts {

// The stretch of the steady state that is replayed.
struct Excerpt {
  Interval time;
  int steps = 0;
};

// The loader's costs in the excerpt, scaled so that their means are those of the steady state.
// What a loader without workers cannot show, such as the cost of starting one, is assumed.
forecast::Loader costs_of(const Loader& loader, const Training& training, const Excerpt& excerpt);

std::optional<double> batch_bytes(const Loader& loader, const Training& training);

// A trace shows only how long each batch took in the loop's own thread.
forecast::Loader costs_of_traced_loader(const Training& training, const Excerpt& excerpt);

}  // namespace stoker::diagnose::forecasts

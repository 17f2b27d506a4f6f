#pragma once

#include "forecast/pipeline.h"
#include "ledger/facts.h"

namespace stoker::forecast {

using ledger::Facts;
using ledger::Loader;

// The stretch of the steady state that is replayed.
struct Excerpt {
  Interval time;
  int steps = 0;
};

// The loader's costs in the excerpt, scaled so that their means are those of the steady state.
// What a loader without workers cannot show, such as the cost of starting one, is assumed.
LoaderCosts costs_of(const Loader& loader, const Facts& facts, const Excerpt& excerpt);

// A fetch's CPU time is exact. Samples divide the rest, and the part in which it waited for a CPU
// is left for the simulation to bring about again.
Cost cost_of(const model::Span& fetch, const timeline::LoadingProfile& profile);

}  // namespace stoker::forecast

#pragma once

#include "forecast/loader_costs.h"

namespace stoker::forecast {

// A kind of work in the replayed loop is a ledger bucket, or one of these.
constexpr int kSamplerWork = -1;
constexpr int kWorkAfterFork = -2;
// All of the model's own work, with its collectives, counts as Forward.
int kind_of(model::Bucket bucket);

struct Script {
  Rank rank;
  std::vector<const Loader*> loaders;  // Those of `rank.loaders`.
};

// What the training thread did in the excerpt. `peers` are the ranks that it meets in each step.
Script write_script(const Facts& facts, const Excerpt& excerpt,
                    const std::vector<const Facts*>& peers);

}  // namespace stoker::forecast

#pragma once

#include "forecast/loader_costs.h"

namespace stoker::forecast {

// A recorded job, ready to be simulated.
struct Replay {
  const Facts& facts;
  Pipeline pipeline;                   // This trainer's rank comes first.
  std::vector<const Loader*> loaders;  // Those of its rank.
  double machine_share = 1;            // The part of the host that the replayed ranks stand for.
  // Ranks or a loader that are not replayed, or cores that a trace does not show.
  bool has_unseen_limits = false;

  std::optional<int> index_of(int loader) const;
};

// `peers` are the job's other ranks on this host.
Replay replay_of(const Facts& facts, std::vector<const Facts*> peers);

}  // namespace stoker::forecast

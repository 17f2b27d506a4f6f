#pragma once

#include "diagnose/forecasts/loop_script.h"

namespace stoker::diagnose::forecasts {

// A recorded job, ready to be simulated.
struct Replay {
  const Training& training;
  forecast::Pipeline pipeline;         // This trainer's rank comes first.
  std::vector<const Loader*> loaders;  // Those of its rank.
  double machine_share = 1;            // The part of the host that the replayed ranks stand for.
  // Ranks or a loader that are not replayed, or cores that a trace does not show.
  bool has_unseen_limits = false;

  std::optional<int> index_of(const Loader& loader) const;
};

Replay replay_of(const Training& training);

}  // namespace stoker::diagnose::forecasts

#pragma once

#include "ledger/collectives.h"
#include "model/result/diagnosis.h"
#include "rules/claim.h"

namespace stoker::rules {

// Rules that set a job's ranks side by side, whether they come from recordings or from traces.

// All that is kept of a rank, so that only one recording need be in memory at a time.
struct Rank {
  Diagnosis diagnosis;
  CollectiveTime collectives;
  // Of the loader that it trains on.
  std::vector<Loader::Order> orders;
  std::optional<Location> loader_at;
  std::optional<Location> iterated_at;
  std::optional<Location> sampler_at;  // If it is the user's own.
  std::optional<Location> epoch_set_at;
  timeline::Parallelism parallel;
  std::optional<int> last_at_collectives;

  double step_ms() const { return diagnosis.steps ? diagnosis.steps->mean_ms : 0; }
};
using Job = std::span<const Rank>;

RankWaits waits_among(Job job);
// What these cost is the typical rank's time.
std::optional<Finding> straggler(Job job, const RankWaits& waits);
Finding communication_bound(Job job, const RankWaits& waits);

std::optional<Finding> unsharded_data(Job job);
std::optional<Finding> stale_shuffle(Job job);

}  // namespace stoker::rules

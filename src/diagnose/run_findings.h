#pragma once

#include "diagnose/distributed/collectives.h"
#include "diagnose/distributed/sharding.h"
#include "diagnose/faults/stuck_ranks.h"
#include "diagnose/options.h"

namespace stoker::diagnose {

// All that is kept of one recording, so that only one need be in memory at a time.
struct RunFindings {
  struct Rank {
    model::Diagnosis diagnosis;
    CollectiveTime collectives;
    DataOrder order;
  };

  std::vector<Rank> ranks;
  std::size_t steps_seen = 0;
  std::optional<model::Diagnosis> without_steps;  // If there are no ranks.
  std::vector<RankStanding> standings;
  std::optional<model::Finding> hang;
  model::JobSummary job;
  std::map<std::string, std::int64_t> counters;
  std::optional<double> collective_timeout_s;
  bool attached = false;
};

// Charts and forecasts are costly, and are made only `in_full`.
RunFindings examine_run(const model::Run& run, const Options& options, bool in_full);

// The processes that train. A script may run several in turn, such as one that prepares the data
// with a loader: the one that learns for longest is chosen, with those that ran beside it.
std::vector<Training> find_trainers(const model::Run& run);

}  // namespace stoker::diagnose

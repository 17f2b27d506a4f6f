#pragma once

#include "diagnose/faults/standing.h"

namespace stoker::diagnose {

struct RankStanding {
  int rank = 0;
  Standing standing;
  Nanos threshold = 0;
  bool has_ended = false;
  bool raised = false;
  bool on_device = false;
  std::int64_t passes = 0;
  std::optional<std::int64_t> batches_per_epoch;
};

// Of each process of the run that is one of several ranks.
std::vector<RankStanding> standings_of_ranks(const model::Run& run);

// Groups the ranks by where they stand, and names the odd ones. Nothing while any is at work.
std::optional<model::Finding> stuck_ranks(const std::vector<RankStanding>& ranks);

}  // namespace stoker::diagnose

#pragma once

#include "diagnose/training.h"

namespace stoker::diagnose {

// What a rank's training loader read at the start of its first passes.
struct DataOrder {
  int rank = 0;
  int world_size = 1;
  bool has_subgroups = false;
  std::vector<model::Note> passes;
  std::optional<model::Location> made_at;
  std::optional<model::Location> iterated_at;
};

DataOrder data_order_of(const Training& training, int rank);

// `unsharded-data` and `stale-shuffle`.
std::vector<model::Finding> sharding_faults(const std::vector<DataOrder>& ranks);

}  // namespace stoker::diagnose

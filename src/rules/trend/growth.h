#pragma once

#include "ledger/whole_run.h"
#include "rules/claim.h"

namespace stoker::rules {

// Memory that has kept growing, right up to the last reading.
struct Growth {
  Interval time;
  double bytes = 0;
  double bytes_per_s = 0;  // Of late.
};

std::optional<Growth> growth_in(const timeline::MemoryTrack& track, const Facts& facts,
                                double least_bytes = threshold::kMemoryGrowthBytes,
                                double known_bytes_per_s = 0);

// Says so if they grow, as they do when sorted by length: in the loader, or else in the model.
std::optional<Observation<Notice>> growth_of_batches(const Facts& facts);

}  // namespace stoker::rules

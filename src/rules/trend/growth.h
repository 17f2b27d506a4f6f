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
                                double least_bytes = threshold::kMemoryGrowthBytes);

// The sizes of an early batch and a late one, if they grow, as they do when sorted by length.
std::optional<std::pair<double, double>> growth_of_batches(const Facts& facts);

}  // namespace stoker::rules

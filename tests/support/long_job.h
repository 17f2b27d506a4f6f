#pragma once

#include <string>

#include "base/clock.h"
#include "recording/format.h"

namespace stoker::testing {

// An imaginary job whose steps take 100 ms, and from `slows_at` wait as long again for data.
struct LongJob {
  Nanos length = 0;
  Nanos slows_at = 0;
  Nanos workers_live_for = 0;
  int ranks = 1;
  int workers = 2;  // Of each rank.
  std::int64_t rows_kept = recording::kMostRowsKept;
  Nanos step_grows_by = 0;  // Evenly, over the whole length.
  double leaks_bytes = 0;   // Likewise, in each trainer.
};

// Writes what a recorder would have, second by second. Returns the most processes held in memory.
std::size_t record(const LongJob& job, const std::string& path);

}  // namespace stoker::testing

#pragma once

#include <span>

#include "base/intervals.h"
#include "model/evidence/pace.h"
#include "model/evidence/stacks.h"
#include "model/evidence/usage.h"

namespace stoker::timeline {

struct MemoryReading {
  Nanos time = 0;
  double bytes = 0;
};
using MemoryTrack = std::vector<MemoryReading>;

// A variable of the user's that the hook saw grow while memory did.
struct Keeper {
  std::string name;
  bool holds_graphs = false;
  bool may_be_cache = false;         // It is the data set's, and is looked up by key.
  std::optional<double> most_bytes;  // If it has a bound.
  double bytes_per_s = 0;            // On the host, if it still grew when the hook last looked.
};

// A recorded trainer's life, from its launch to its end.
struct Course {
  Interval life;
  Nanos start_unix = 0;
  bool has_beginning = false;  // In detail.
  IntervalSet pauses;
  bool is_interactive = false;
  std::vector<model::PaceSummary> summaries;  // Of its every minute, if the beginning is gone.
  std::span<const model::ProcessUsage> usage;

  MemoryTrack trainer;
  MemoryTrack workers;  // What they have gained since they started.
  MemoryTrack device;
  MemoryTrack batches;          // The size of one, now and then.
  MemoryTrack activations;      // The usual size of one, in elements.
  std::vector<Keeper> keepers;  // The likeliest first.
};

}  // namespace stoker::timeline

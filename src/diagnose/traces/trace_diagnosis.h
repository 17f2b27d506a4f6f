#pragma once

#include "diagnose/options.h"
#include "model/diagnosis.h"
#include "model/trace.h"

namespace stoker::diagnose {

struct TracedCollective {
  std::size_t name_hash = 0;
  Nanos length = 0;
};

// All that is kept of one trace, so that only one need be in memory at a time.
struct TracedRank {
  model::Diagnosis diagnosis;
  std::optional<int> rank;
  std::optional<int> world_size;
  std::vector<TracedCollective> collectives;  // In the order in which they were queued.
};

// `untraced_step_ms` is the same job's step without the profiler, where that is known.
TracedRank diagnose_trace(model::Trace trace, const Options& options = {},
                          std::optional<double> untraced_step_ms = std::nullopt);

}  // namespace stoker::diagnose

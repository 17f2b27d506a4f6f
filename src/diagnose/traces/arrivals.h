#pragma once

#include "diagnose/traces/trace_diagnosis.h"
#include "diagnose/distributed/straggler.h"

namespace stoker::diagnose {

// Lists are by rank.
struct Arrivals {
  Blame blame;
  std::vector<Nanos> waited;
  std::vector<Nanos> in_collectives;
  std::vector<Nanos> waited_at_start;  // Profilers do not start together, which is no one's fault.
};

// Nothing unless every rank ran the same collectives.
std::optional<Arrivals> compare_arrivals(const std::vector<TracedRank>& ranks);

// Divides each rank's cost of communication into waiting and transfer. If the waiting is a problem,
// returns a rank that waits, whose ledger should speak for the job.
std::optional<int> separate_waiting(const Arrivals& arrivals, std::vector<model::Diagnosis>& ranks);

}  // namespace stoker::diagnose

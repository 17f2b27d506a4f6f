#pragma once

#include "ledger/facts.h"

namespace stoker::ledger {

// What a rank's device computes in a step, without its waits for the others.
struct PassTimes {
  double forward_ms = 0;
  double backward_ms = 0;

  double ms() const { return forward_ms + backward_ms; }
};

// What one rank spends in collectives: waiting for the others, and the transfer.
struct CollectiveTime {
  int world_size = 1;
  int steps = 0;
  bool is_exact = false;  // As in a trace, which times each one.
  double total_ms = 0;    // Per step.
  double timed_ms = 0;    // The part that `each` accounts for.
  timeline::Collectives each;
  double reductions_per_step = 0;
  std::vector<double> own_ms;  // Of recent steps: their time without collectives.
  std::optional<model::Location> where;
  bool sends_objects = false;
  bool is_pipeline = false;
  PassTimes passes;
};

// DDP and FSDP communicate inside the model's calls. This moves that time to `Work::Communication`.
void charge_collectives(Facts& facts);

CollectiveTime time_collectives(const Facts& facts);

// Who kept whom waiting. Lists are by rank.
struct RankWaits {
  int meetings = 0;  // The collectives that could be compared one by one.
  std::vector<int> times_last;
  std::vector<double> blame_ms;  // What a typical rank waits for this one, per step.

  std::size_t typical = 0;
  double waiting_ms = 0;  // The typical rank's, per step, as is the next.
  double transfer_ms = 0;
  double first_wait_ms = 0;  // Profilers do not start together, so this is no one's fault.
};

RankWaits compare_ranks(const std::vector<const CollectiveTime*>& ranks);

}  // namespace stoker::ledger

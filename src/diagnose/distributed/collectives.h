#pragma once

#include "diagnose/training.h"

namespace stoker::diagnose {

// What one rank of a live job spends in collectives: waiting for the others, and the transfer.
struct CollectiveTime {
  int world_size = 1;
  double total_ms = 0;                    // Per step.
  double after_backward_ms = 0;           // The part that follows its last gradient.
  std::map<std::int64_t, Nanos> by_pass;  // The same for each recent pass, where the host waits.
  double reductions_per_step = 0;
  std::vector<double> own_ms;  // Of recent steps: their time without that wait.
  std::optional<model::Location> where;
};

int world_size_of(const model::Process& process);

// DDP and FSDP communicate inside the model's calls. This moves that time to `Work::Communication`.
void charge_collectives(Training& training);

CollectiveTime time_collectives(const Training& training);

// Compares the ranks, and adds `straggler` and `communication-bound` to the one that should speak for
// the job, which it returns.
std::optional<int> compare_ranks(const std::vector<CollectiveTime>& times, std::vector<model::Diagnosis>& ranks);

}  // namespace stoker::diagnose

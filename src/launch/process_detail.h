#pragma once

#include <map>

#include "model/evidence/run.h"

namespace stoker::launch {

// Keeps the costly readings of all processes together to a small share of the time.
struct DetailBudget {
  Nanos next_threads = 0;
  Nanos next_memory = 0;
  Nanos next_copies = 0;
  int followed_worker = 0;  // Workers are alike, so one shows what they all copy.
};

// The readings of a trainer or worker that cost too much to take every time.
class ProcessDetail {
 public:
  // Notes the file and the mount that a sample waits for.
  void look_at(const model::Sample& sample, model::Process& process);
  void add_to(model::ProcessUsage& usage, int pid, bool is_worker, DetailBudget& budget);

 private:
  void count_busy_threads(model::ProcessUsage& usage, int pid);

  unsigned waits_seen_ = 0;
  std::map<int, Nanos> demand_;
  Nanos demand_read_ = 0;
  Nanos next_threads_ = 0;
  Nanos next_memory_ = 0;
  std::int64_t faulted_when_counted_ = 0;
};

}  // namespace stoker::launch

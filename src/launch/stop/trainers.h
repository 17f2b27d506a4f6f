#pragma once

#include <set>

#include "model/evidence/run.h"

namespace stoker::launch::stop {

// The pids of a job's processes that train, and of those that load data for them.
struct Trainers {
  std::set<int> pids;
  std::set<int> workers;
};

// Those that have taken a step after `since`.
Trainers trainers_in(const model::Run& run, Nanos since = 0);

}  // namespace stoker::launch::stop

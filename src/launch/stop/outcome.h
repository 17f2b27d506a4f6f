#pragma once

#include <string>

#include "launch/stop/job_tree.h"

namespace stoker::launch::stop {

// The exit status for a job that hung or had to be killed, as `timeout` gives.
constexpr int kTimedOut = 124;

struct Outcome {
  int status = 0;
  std::string problem;  // Empty if the job stopped cleanly.
};

// "process 412 (python train.py)", with no argument that could be secret.
std::string name_of(int pid, const JobTree::Member& member);

// Of a process that ended with `wait_status` after SIGTERM.
Outcome outcome_of(const std::string& name, int wait_status);

}  // namespace stoker::launch::stop

#pragma once

#include <optional>
#include <string>

#include "model/evidence/run.h"

namespace stoker::launch {

struct AttachOptions {
  int pid = 0;
  double seconds = 8;
  std::optional<std::string> out;
  std::optional<double> hang_after_s;
  bool json = false;
};

// Watches a running job from outside, records it and prints the diagnosis. Ctrl-C ends the watch.
void attach(const AttachOptions& options);

// What is known of the job that `pid` is part of before it is watched, and its first process.
// Throws Error if there is no such process.
std::pair<model::Run, int> describe_running_job(int pid);

}  // namespace stoker::launch

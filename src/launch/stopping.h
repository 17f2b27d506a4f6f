#pragma once

#include <set>

#include "launch/hook_folder.h"
#include "launch/run_folder.h"
#include "launch/stop/outcome.h"

namespace stoker::launch {

// The child of the supervisor that ends the job for `--stop-after`.
class Stopping {
 public:
  // `stokers` are the supervisor's other children that are not the job's.
  Stopping(const RunFolder& folder, const HookFolder& hook, std::set<int> stokers, Nanos grace);

  int pid() const { return pid_; }

  // Once it has been reaped.
  stop::Outcome outcome(int wait_status) const;

 private:
  int pid_ = 0;
  Fd problem_;
};

// Returns once another `stoker run` of the same job has begun to stop its ranks.
void wait_for_stop_elsewhere(const RunFolder& folder);

}  // namespace stoker::launch

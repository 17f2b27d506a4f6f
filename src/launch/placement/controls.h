#pragma once

#include "launch/run_options.h"

namespace stoker::launch {

struct Controls {
  bool pin = false;
  bool dry_run = false;
  std::optional<std::string> gpus;
  std::optional<std::string> gpu_memory;
  bool quiet_framework = false;
  bool log_placement = false;
  std::optional<double> collective_timeout_s;
  bool nccl_debug = false;
  std::optional<std::string> interface;
};

// Turns them into variables and options for the hook, and returns what they will do, in words.
// Throws Error for one that does not fit this machine.
std::string apply_controls(const Controls& controls, RunOptions& options);

}  // namespace stoker::launch

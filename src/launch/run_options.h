#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/run_folder.h"

namespace stoker::launch {

struct RunOptions {
  std::vector<std::string> command;
  std::optional<std::string> out;
  std::optional<double> report_after_s;
  std::optional<double> stop_after_s;
  double stop_grace_s = 120;
  std::optional<double> hang_after_s;
  int trace_steps = 0;
  std::optional<bool> times_operators;  // If the user chose.
  bool is_trial = false;
  bool keeps_nccl_logs = false;
  std::map<std::string, std::string> hook_options;
  std::map<std::string, std::string> environment;  // Set for the job.
};

// Adds the options that depend on where the run's files go.
RunOptions with_folder(RunOptions options, const RunFolder& folder);

}  // namespace stoker::launch

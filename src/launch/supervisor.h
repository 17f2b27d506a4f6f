#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stoker::launch {

struct RunOptions {
  std::vector<std::string> command;
  std::optional<std::string> out;
  std::optional<double> report_after_s;
  std::optional<double> stop_after_s;
  std::optional<double> hang_after_s;
  int trace_steps = 0;
  bool keeps_nccl_logs = false;
  std::map<std::string, std::string> hook_options;
  std::map<std::string, std::string> environment;  // Set for the job.
};

// Runs the job, has it recorded and prints the diagnosis. Returns the job's exit code; if a signal
// ended the job, ends this process by the same signal.
int run(RunOptions options);

}  // namespace stoker::launch

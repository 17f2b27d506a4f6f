#include "launch/run_options.h"

#include <filesystem>

#include "base/file.h"

namespace stoker::launch {
namespace {

std::map<std::string, std::string> nccl_debug_variables(const std::string& folder) {
  // PyTorch has renamed these, and ignores the names that it does not know.
  return {{"NCCL_DEBUG", "INFO"},
          {"NCCL_DEBUG_FILE", folder + "/nccl.%h.%p.log"},
          {"TORCH_NCCL_DUMP_ON_TIMEOUT", "1"},
          {"TORCH_FR_BUFFER_SIZE", "2000"},
          {"TORCH_NCCL_TRACE_BUFFER_SIZE", "2000"},
          {"TORCH_FR_DUMP_TEMP_FILE", folder + "/flight_"},
          {"TORCH_NCCL_DEBUG_INFO_TEMP_FILE", folder + "/flight_"}};
}

}  // namespace

RunOptions with_folder(RunOptions options, const RunFolder& folder) {
  std::error_code ignored;
  const std::string evidence = std::filesystem::absolute(folder.path, ignored) / kEvidenceFolder;
  options.hook_options["evidence"] = evidence;
  options.hook_options["trace_steps"] = std::to_string(options.trace_steps);
  if (options.stop_after_s) options.hook_options["stops_job"] = "1";
  if (options.is_trial) options.hook_options["trial"] = "1";
  // On a GPU the profiler leaves launches slower, which matters only to a job that goes on.
  if (options.times_operators || options.stop_after_s || options.is_trial ||
      options.trace_steps > 0)
    options.hook_options["operators"] = options.times_operators.value_or(true) ? "1" : "0";
  if (options.keeps_nccl_logs) {
    make_folders(evidence);
    options.environment.merge(nccl_debug_variables(evidence));
  }
  return options;
}

}  // namespace stoker::launch

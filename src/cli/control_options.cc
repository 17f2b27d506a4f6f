#include "cli/control_options.h"

#include <CLI/CLI.hpp>

#include "cli/seconds.h"

namespace stoker::cli {

std::shared_ptr<launch::Controls> add_control_options(CLI::App& run) {
  auto controls = std::make_shared<launch::Controls>();
  const std::string group = "Controls";
  run.add_flag("--pin", controls->pin, "Give each local rank its own cores, near its GPU")->group(group);
  run.add_flag("--dry-run", controls->dry_run, "Print what the controls would do, and run nothing")->group(group);
  run.add_option("--gpus", controls->gpus, "The GPUs to use: 0,2 or UUIDs or none")->type_name("LIST")->group(group);
  run.add_option("--gpu-memory", controls->gpu_memory, "Cap each GPU's memory: 5G, 50% or grow")->type_name("SIZE")->group(group);
  run.add_flag("--quiet-framework", controls->quiet_framework, "Hide TensorFlow's start-up noise")->group(group);
  run.add_flag("--log-placement", controls->log_placement, "Have TensorFlow log each operation's device")->group(group);
  run.add_option("--collective-timeout", controls->collective_timeout_s, "The timeout of every process group")
      ->type_name("SECONDS")->check(check_seconds)->group(group);
  run.add_flag("--nccl-debug", controls->nccl_debug, "Keep NCCL's log and flight recorder dumps")->group(group);
  run.add_option("--interface", controls->interface, "The network interface for NCCL and Gloo")->type_name("NAME")->group(group);
  return controls;
}

}  // namespace stoker::cli

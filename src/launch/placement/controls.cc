#include "launch/placement/controls.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "launch/placement/gpu_choice.h"
#include "launch/placement/pinning.h"
#include "probe/interfaces.h"

namespace stoker::launch {
namespace {

void choose_interface(const std::string& name, RunOptions& options) {
  const std::vector<std::string> present = probe::network_interfaces();
  if (std::find(present.begin(), present.end(), name) == present.end())
    throw Error(
        fmt::format("--interface: there is no {}; this machine has {}", name, join(present, ", ")));
  // NCCL takes a bare name as a prefix, so eth1 would match eth10 too.
  const bool is_ambiguous =
      std::any_of(present.begin(), present.end(),
                  [&](const std::string& each) { return each != name && each.starts_with(name); });
  options.environment["NCCL_SOCKET_IFNAME"] = (is_ambiguous ? "=" : "") + name;
  options.environment["GLOO_SOCKET_IFNAME"] = name;
}

}  // namespace

std::string apply_controls(const Controls& controls, RunOptions& options) {
  std::vector<ListedGpu> gpus = controls.gpus || controls.gpu_memory || controls.pin
                                    ? list_visible_gpus()
                                    : std::vector<ListedGpu>{};
  if (controls.gpus) choose_gpus(*controls.gpus, gpus, options);
  if (controls.gpu_memory) cap_gpu_memory(*controls.gpu_memory, gpus, options);
  if (controls.interface) choose_interface(*controls.interface, options);
  if (controls.quiet_framework)
    options.environment.insert(
        {{"TF_CPP_MIN_LOG_LEVEL", "3"}, {"GRPC_VERBOSITY", "ERROR"}, {"GLOG_minloglevel", "2"}});
  if (controls.log_placement) {
    options.hook_options["log_placement"] = "1";
    options.environment["TF_CPP_MIN_LOG_LEVEL"] = "0";  // Importing JAX would raise it.
  }
  if (controls.collective_timeout_s)
    options.hook_options["collective_timeout"] = fmt::format("{}", *controls.collective_timeout_s);
  options.keeps_nccl_logs = controls.nccl_debug;

  std::string plan = controls.pin ? plan_pinning(gpus, controls.gpus == "none", options) : "";
  for (const auto& [name, value] : options.environment)
    plan += fmt::format("export {}={}\n", name, printable(shell_quote(value)));
  return plan.empty() ? "The job would run with its CPUs and variables as they are.\n" : plan;
}

}  // namespace stoker::launch

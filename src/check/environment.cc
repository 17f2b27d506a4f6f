#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "check/check.h"
#include "probe/interfaces.h"

namespace stoker::check {
namespace {

using model::Fitness;

struct Trap {
  const char* name;
  const char* values;
  const char* effect;
  const char* fix = "Unset it.";
};

constexpr const char* kOn = "(?i)^(1|true|on|yes)$";
constexpr Trap kTraps[] = {
    {"NCCL_TIMEOUT", ".", "does nothing: neither NCCL nor PyTorch reads it",
     "Use `stoker run --collective-timeout`, or init_process_group(timeout=)."},
    {"CUDA_VISIBLE_DEVICE", ".", "does nothing", "The name is CUDA_VISIBLE_DEVICES."},
    {"CUDA_LAUNCH_BLOCKING", kOn, "makes the host wait for every kernel"},
    {"CUDA_CACHE_DISABLE", kOn, "compiles kernels again in every run"},
    {"PYTORCH_NO_CUDA_MEMORY_CACHING", kOn, "makes every allocation wait for the driver"},
    {"NVIDIA_TF32_OVERRIDE", "^0$", "keeps float32 work off the tensor cores"},
    {"TORCH_DISTRIBUTED_DEBUG", "(?i)^detail$", "adds a check across ranks to every collective"},
    {"TORCHDYNAMO_DISABLE", kOn, "turns torch.compile off"},
    {"TORCH_COMPILE_DISABLE", kOn, "turns torch.compile off"},
    {"NCCL_DEBUG", "(?i)^trace$", "logs every call"},
    {"NCCL_P2P_DISABLE", kOn, "keeps NCCL off NVLink and direct PCIe copies",
     "Unset it, unless it works round a fault of this machine."},
    {"NCCL_SHM_DISABLE", kOn, "sends a node's own traffic over the network"},
    {"NCCL_IB_DISABLE", kOn, "sends traffic between nodes over TCP",
     "Unset it if the nodes have InfiniBand or RoCE."},
    {"TF_CPP_MIN_LOG_LEVEL", "^[23]$", "hides the lines that reveal a fall back to the CPU",
     "Use `stoker run --quiet-framework`."},
    {"JAX_DISABLE_JIT", kOn, "runs JAX one operation at a time"},
    {"JAX_DEBUG_NANS", kOn, "checks every result on the host"},
    {"PYTHONTRACEMALLOC", "^[1-9]", "traces every allocation"},
    {"PYTHONMALLOC", "debug", "checks every allocation"},
};

std::optional<std::string> setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

void check_interfaces(Checks& checks) {
  const std::vector<std::string> present = probe::network_interfaces();
  for (const char* name : {"NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"}) {
    const std::string value = setting(name).value_or("");
    const auto exists = [&](std::string_view each) {
      return std::find(present.begin(), present.end(), each) != present.end();
    };
    const std::vector<std::string_view> listed = split(value, ',');
    const bool matches = name[0] == 'G'
                             ? std::all_of(listed.begin(), listed.end(), exists)
                             : std::any_of(present.begin(), present.end(), [&](const auto& each) {
                                 return probe::nccl_would_choose(value, each);
                               });
    if (!value.empty() && !matches) {
      checks.push_back({"environment", Fitness::Problem,
                        fmt::format("{}={} matches no interface; this machine has {}", name,
                                    mask_variable(name, value), join(present, ", ")),
                        "Unset it, or use `stoker run --interface`."});
    }
  }
}

// CUDA stops reading the list at its first invalid entry.
void check_visible_devices(const std::vector<model::Gpu>& gpus, Checks& checks) {
  const std::optional<std::string> visible = setting("CUDA_VISIBLE_DEVICES");
  if (!visible || gpus.empty()) return;
  int valid = 0;
  for (const std::string_view entry : split(*visible, ',')) {
    const auto is_named = [&](const model::Gpu& gpu) {
      return entry.size() > 4 && gpu.uuid.starts_with(entry);
    };
    const auto index = parse_integer<std::size_t>(trim(entry));
    if (index ? *index < gpus.size()
              : entry.starts_with("MIG-") || std::any_of(gpus.begin(), gpus.end(), is_named)) {
      ++valid;
      continue;
    }
    checks.push_back({"environment", valid == 0 ? Fitness::Problem : Fitness::Warning,
                      fmt::format("CUDA_VISIBLE_DEVICES={} leaves {} of the {}",
                                  mask_variable("CUDA_VISIBLE_DEVICES", *visible), valid,
                                  count_of(std::ssize(gpus), "GPU")),
                      "Unset it, or use `stoker run --gpus`."});
    return;
  }
}

}  // namespace

Checks check_environment(const std::optional<probe::GpuInventory>& inventory, double cores) {
  Checks checks;
  for (const auto& [name, values, effect, fix] : kTraps) {
    const std::string value = setting(name).value_or("");
    if (Pattern(values).found_in(value))
      checks.push_back({"environment", Fitness::Warning,
                        fmt::format("{}={} {}", name, mask_variable(name, value), effect), fix});
  }
  for (const char* name : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}) {
    if (const auto threads = parse_integer(setting(name).value_or(""));
        threads > std::max(cores, 1.0)) {
      checks.push_back({"environment", Fitness::Warning,
                        fmt::format("{}={} is more than the {} cores", name, threads.value_or(0),
                                    format_number(cores)),
                        "Lower it."});
    }
  }
  check_interfaces(checks);
  if (inventory) check_visible_devices(inventory->gpus, checks);
  if (checks.empty())
    checks.push_back({"environment", Fitness::Ok, "no variable that is known to hurt is set"});
  return checks;
}

}  // namespace stoker::check

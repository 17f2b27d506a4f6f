#include "check/check.h"

#include <unistd.h>


#include "base/inquiry.h"
#include "probe/cgroup.h"
#include "probe/gpu/gpu_watcher.h"
#include "probe/host.h"

namespace stoker::check {
namespace {

constexpr Nanos kAllowance = 4300 * kMillisecond;
constexpr Nanos kLoadWindow = 300 * kMillisecond;


model::HostUsage read_own_host() {
  model::HostUsage usage = probe::read_host_usage("", probe::allowed_cpus(0));
  probe::add_limits(probe::cgroup_folders("", getpid(), "cpu"),
                    probe::cgroup_folders("", getpid(), "memory"), usage);
  probe::read_shared_memory("", usage);
  return usage;
}

}  // namespace

Checks check_machine(const std::optional<std::string>& data) {
  const Nanos deadline = now() + kAllowance;
  std::optional<Inquiry> storage;
  if (data) storage.emplace([&] { measure_storage(*data); });
  // Before Python is started, which is load of our own.
  probe::GpuWatcher gpus;
  const model::HostUsage earlier = read_own_host();
  sleep_for(kLoadWindow);
  const model::HostUsage later = read_own_host();
  const bool may_have_gpus =
      !gpus.inventory() || !gpus.inventory().value_or(probe::GpuInventory{}).gpus.empty();
  const Inquiry python([&] { ask_python(may_have_gpus); });

  const std::optional<probe::GpuInventory> inventory = gpus.inventory(deadline - now());
  const double cores = std::min<double>(later.allowed_cpus.value_or(1),
                                        later.quota_millicores.value_or(1 << 30) / 1000.0);
  Checks all = check_gpus(inventory, gpus.take_readings());
  for (const Checks& more :
       {check_frameworks(python.answers(deadline), inventory), check_host(earlier, later),
        storage && data ? check_storage(*data, storage->answers(deadline), later.available_bytes)
                        : Checks{},
        check_environment(inventory, cores)}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

}  // namespace stoker::check

#include "launch/placement/pinning.h"

#include <fmt/core.h>
#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/local_ranks.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "launch/placement/cpu_plan.h"
#include "probe/cgroup.h"
#include "probe/host.h"

namespace stoker::launch {
namespace {

constexpr int kMostPlans = 128;
constexpr int kMostLocalRanks = 4096;
constexpr unsigned kNvidia = 0x10de;
constexpr unsigned kDisplayClass = 0x03;

Cpus cpus_of(hwloc_const_cpuset_t set) {
  Cpus cpus;
  for (int cpu = hwloc_bitmap_first(set); cpu >= 0; cpu = hwloc_bitmap_next(set, cpu))
    cpus.insert(cpu);
  return cpus;
}

// Without NVML, the PCI tree has the GPUs in the order of their indices.
std::vector<hwloc_obj_t> find_devices(hwloc_topology_t topology,
                                      const std::vector<ListedGpu>& gpus) {
  std::map<std::tuple<unsigned, unsigned, unsigned>, hwloc_obj_t> by_address;
  for (hwloc_obj_t device = nullptr;
       (device = hwloc_get_next_pcidev(topology, device)) != nullptr;) {
    const auto& pci = device->attr->pcidev;
    if (pci.vendor_id == kNvidia && pci.class_id >> 8 == kDisplayClass)
      by_address[{pci.domain, pci.bus, pci.dev}] = device;
  }
  std::vector<hwloc_obj_t> in_order;
  in_order.reserve(by_address.size());
  for (const auto& [address, device] : by_address) in_order.push_back(device);
  std::vector<hwloc_obj_t> chosen;
  for (const ListedGpu& gpu : gpus) {
    const std::size_t index = parse_integer<std::size_t>(gpu.visible_as).value_or(in_order.size());
    chosen.push_back(!gpu.bus_id.empty()
                         ? hwloc_get_pcidev_by_busidstring(topology, gpu.bus_id.c_str())
                     : index < in_order.size() ? in_order[index]
                                               : nullptr);
    if (chosen.back() == nullptr) return {};
  }
  return gpus.empty() ? in_order : chosen;
}

CpuLayout read_layout(const std::vector<ListedGpu>& gpus, bool uses_no_gpu) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw system_error("--pin: hwloc");
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(
      topology, hwloc_topology_destroy);
  hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  if (hwloc_topology_load(topology) != 0)
    throw system_error("--pin: the machine's topology cannot be read");

  // HWLOC_XMLFILE can describe another machine, to which this one's limits do not apply.
  const bool is_here = hwloc_topology_is_thissystem(topology) != 0;
  const Cpus allowed =
      is_here ? probe::allowed_cpus(0) : cpus_of(hwloc_topology_get_allowed_cpuset(topology));
  CpuLayout layout;
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  for (hwloc_obj_t core = nullptr;
       (core = hwloc_get_next_obj_by_depth(topology, depth, core)) != nullptr;) {
    Cpus cpus = cpus_of(core->cpuset);
    std::erase_if(cpus, [&](int cpu) { return !allowed.contains(cpu); });
    if (!cpus.empty()) layout.cores.push_back(std::move(cpus));
  }
  if (layout.cores.empty())
    throw Error("--pin: the machine's topology shows no CPU that the job may use");
  for (hwloc_obj_t device : uses_no_gpu ? std::vector<hwloc_obj_t>{} : find_devices(topology, gpus))
    layout.near_gpu.push_back(cpus_of(hwloc_get_non_io_ancestor_obj(topology, device)->cpuset));
  if (const auto quota =
          probe::read_cpu_quota(probe::cgroup_folders("", getpid(), "cpu")).millicores;
      quota && is_here)
    layout.quota_cores = *quota / 1000.0;
  return layout;
}

// srun and mpirun may have bound this task to its own CPUs already.
bool is_bound_task() {
  const bool is_task = std::getenv("SLURM_STEP_NUM_TASKS") != nullptr ||
                       std::getenv("OMPI_COMM_WORLD_RANK") != nullptr;
  const char* slurm = std::getenv("SLURM_CPU_BIND_LIST");
  return is_task && (probe::allowed_cpus(0) != probe::possible_cpus() ||
                     (slurm != nullptr && contains(slurm, ",")));
}

int likely_local_ranks(const std::vector<std::string>& command, std::size_t gpus) {
  static const Pattern count(
      R"((?:--nproc[-_]per[-_]node|--nproc|--num[-_]processes|--num[-_]gpus|--ntasks-per-node|mpi(?:run|exec) (?:.* )?--?np?)[= ](\d{1,4})\b)");
  std::string text = join(command, " ");
  if (const auto stated = stated_local_ranks()) text += fmt::format(" --nproc={}", *stated);
  const auto given = count.groups_in(text);
  return std::clamp(given ? parse_integer<int>(given->front()).value_or(1) : static_cast<int>(gpus),
                    1, kMostLocalRanks);
}

// "0-3,8", or with every number spelled out for the hook.
std::string list_of(const Cpus& cpus, bool in_ranges) {
  std::vector<std::string> parts;
  for (const int cpu : cpus) {
    const bool goes_on = in_ranges && cpus.contains(cpu - 1);
    if (!goes_on) parts.push_back(std::to_string(cpu));
    if (goes_on && !cpus.contains(cpu + 1)) parts.back() += fmt::format("-{}", cpu);
  }
  return join(parts, ",");
}

}  // namespace

std::string plan_pinning(const std::vector<ListedGpu>& gpus, bool uses_no_gpu,
                         RunOptions& options) {
  const CpuLayout layout = read_layout(gpus, uses_no_gpu);
  const int plans = is_bound_task() ? 1 : kMostPlans;
  options.hook_options["pin"] = std::to_string(plans);
  for (int ranks = 1; ranks <= plans; ++ranks) {
    std::vector<std::string> shares;
    for (const CpuShare& share : share_out(layout, ranks))
      shares.push_back(fmt::format("{}:{}", share.threads, list_of(share.cpus, false)));
    options.hook_options[fmt::format("pin.{}", ranks)] = join(shares, ";");
  }

  const int ranks = plans == 1 ? 1 : likely_local_ranks(options.command, layout.near_gpu.size());
  std::string text = fmt::format("# {} on {}{}\n", count_of(ranks, "local rank"),
                                 count_of(std::ssize(layout.cores), "core"),
                                 ranks > std::ssize(layout.cores) ? ", which they must share" : "");
  int rank = 0;
  for (const CpuShare& share : share_out(layout, ranks)) {
    text += fmt::format(
        "OMP_NUM_THREADS={0} MKL_NUM_THREADS={0} OPENBLAS_NUM_THREADS={0} "
        "OPENCV_FOR_THREADS_NUM={0} taskset -c {1} ...  # rank {2}{3}\n",
        share.threads, list_of(share.cpus, true), rank++,
        share.is_near_gpu ? ", near its GPU" : "");
  }
  return text;
}

}  // namespace stoker::launch

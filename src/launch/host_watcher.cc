#include "launch/host_watcher.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/statistics.h"
#include "probe/cgroup.h"
#include "probe/host.h"
#include "probe/processes.h"

namespace stoker::launch {
namespace {

constexpr double kBusyNeighbours = 0.1;  // Of the job's CPUs.
constexpr double kCoresWorthNaming = 0.05;
constexpr std::size_t kMostNeighboursNamed = 3;
constexpr Nanos kPausePerScanTime = 200;

}  // namespace

void HostWatcher::read(const Job& job) {
  if (job.trainer != 0 && std::exchange(trainer_, job.trainer) != job.trainer) {
    cpu_cgroups_ = probe::cgroup_folders("", trainer_, "cpu");
    memory_cgroups_ = probe::cgroup_folders("", trainer_, "memory");
  }
  model::HostUsage usage = probe::read_host_usage("", job.cpus);
  usage.whole_cores = previous_ && previous_->allowed_cpus == usage.allowed_cpus
                          ? previous_->whole_cores
                          : probe::count_whole_cores("", job.cpus);
  usage.job_cpu_ns = job.cpu_ns;
  probe::add_limits(cpu_cgroups_, memory_cgroups_, usage);
  probe::read_shared_memory(probe::process_folder("", trainer_) + "/root", usage);
  name_neighbours(job, usage);
  run_.host_usage.push_back(usage);
  previous_ = usage;
}

// Reading every process is costly, so it is done only while others are busy.
void HostWatcher::name_neighbours(const Job& job, const model::HostUsage& usage) {
  if (!previous_ || !usage.busy_ns || !previous_->busy_ns || usage.time < next_neighbours_) return;
  const Nanos others =
      *usage.busy_ns - *previous_->busy_ns - (job.cpu_ns - previous_->job_cpu_ns.value_or(0));
  if (others < kBusyNeighbours * job.cpus.size() * (usage.time - previous_->time)) return;

  std::map<int, probe::Stat> processes = probe::all_processes("");
  std::map<int, double> cores;
  for (const auto& [pid, stat] : processes) {
    const auto before = neighbours_.find(pid);
    if (before == neighbours_.end() || job.pids.contains(pid) || pid == getpid()) continue;
    const double used = ratio(stat.cpu_ns - before->second.cpu_ns, usage.time - neighbours_read_);
    if (used < kCoresWorthNaming) continue;
    const std::set<int> cpus = probe::allowed_cpus(pid);
    if (std::any_of(cpus.begin(), cpus.end(), [&](int cpu) { return job.cpus.contains(cpu); }))
      cores[pid] = used;
  }
  auto busiest = largest_first(cores);
  busiest.resize(std::min(busiest.size(), kMostNeighboursNamed));
  for (const auto& [pid, used] : busiest) {
    run_.notes.push_back({usage.time,
                          "neighbour",
                          {{"pid", std::to_string(pid)},
                           {"name", probe::describe_process(pid)},
                           {"millicores", std::to_string(std::lround(used * 1000))}}});
  }
  neighbours_ = std::move(processes);
  neighbours_read_ = usage.time;
  next_neighbours_ =
      usage.time + std::max((now() - usage.time) * kPausePerScanTime,
                            std::clamp((usage.time - run_.start) / 20, kSecond / 2, 60 * kSecond));
}

void HostWatcher::add_gpus(const probe::GpuWatcher& gpus, const probe::GpuReadings& readings) {
  if (const auto inventory = gpus_listed_ ? std::nullopt : gpus.inventory()) {
    gpus_listed_ = true;
    if (!inventory->problem.empty())
      run_.notes.push_back({now(), "gpu_problem", {{"why", inventory->problem}}});
    for (const model::Gpu& gpu : inventory->gpus) {
      run_.notes.push_back({now(),
                            "gpu",
                            {{"index", std::to_string(gpu.index)},
                             {"uuid", gpu.uuid},
                             {"name", gpu.name},
                             {"mig", gpu.has_mig ? "1" : "0"}}});
    }
  }
  for (const model::GpuClient& client : readings.clients) {
    if (!clients_named_.insert(client.pid).second) continue;
    run_.notes.push_back(
        {client.time,
         "gpu_client",
         {{"pid", std::to_string(client.pid)}, {"name", probe::describe_process(client.pid)}}});
  }
  run_.gpu_usage.insert(run_.gpu_usage.end(), readings.usage.begin(), readings.usage.end());
  run_.gpu_clients.insert(run_.gpu_clients.end(), readings.clients.begin(), readings.clients.end());
}

}  // namespace stoker::launch

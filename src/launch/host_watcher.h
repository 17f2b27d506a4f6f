#pragma once

#include <map>
#include <set>

#include "model/evidence/run.h"
#include "probe/gpu/gpu_watcher.h"
#include "probe/procfs.h"

namespace stoker::launch {

// Adds to a run what is going on around the job: the machine, its other processes and its GPUs.
class HostWatcher {
 public:
  explicit HostWatcher(model::Run& run) : run_(run) {}

  struct Job {
    std::set<int> pids;
    std::set<int> cpus;
    int trainer = 0;  // Whose cgroup and /dev/shm count; 0 to keep the last.
    Nanos cpu_ns = 0;
  };

  void read(const Job& job);
  // The readings of a watcher that several jobs may share.
  void add_gpus(const probe::GpuWatcher& gpus, const probe::GpuReadings& readings);

 private:
  void name_neighbours(const Job& job, const model::HostUsage& usage);

  model::Run& run_;
  int trainer_ = 0;
  std::vector<std::string> cpu_cgroups_;
  std::vector<std::string> memory_cgroups_;
  std::optional<model::HostUsage> previous_;
  std::map<int, probe::Stat> neighbours_;
  Nanos neighbours_read_ = 0;
  Nanos next_neighbours_ = 0;
  bool gpus_listed_ = false;
  std::set<int> clients_named_;
};

}  // namespace stoker::launch

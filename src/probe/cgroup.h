#pragma once

#include <string>
#include <vector>

#include "model/evidence/usage.h"

namespace stoker::probe {

struct CpuQuota {
  model::Reading millicores;  // Absent when there is no quota.
  model::Reading throttled_ns;
};

// The folders of the cgroups, v1 or v2, whose limits bind `pid`: its own, then its ancestors'.
std::vector<std::string> cgroup_folders(const std::string& root, int pid,
                                        std::string_view controller);

struct MemoryLimit {
  model::Reading bytes;
  model::Reading available_bytes;
  model::Reading oom_kills;
};

// Adds the quota and the memory limit of these cgroups to a reading of the whole machine.
void add_limits(const std::vector<std::string>& cpu_folders,
                const std::vector<std::string>& memory_folders, model::HostUsage& usage);

// Each gives the tightest among them.
MemoryLimit read_memory_limit(const std::vector<std::string>& folders);
CpuQuota read_cpu_quota(const std::vector<std::string>& folders);

}  // namespace stoker::probe

#pragma once

#include <string>
#include <vector>

#include "model/usage.h"

namespace stoker::probe {

struct CpuQuota {
  model::Reading millicores;  // Absent when there is no quota.
  model::Reading throttled_ns;
};

// The folders of the cgroups, v1 or v2, whose CPU quotas bind `pid`: its own, then its ancestors'.
std::vector<std::string> cpu_cgroup_folders(const std::string& root, int pid);

// The tightest quota among them.
CpuQuota read_cpu_quota(const std::vector<std::string>& folders);

}  // namespace stoker::probe

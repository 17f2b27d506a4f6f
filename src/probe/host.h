#pragma once

#include <set>
#include <string>

#include "model/evidence/usage.h"

namespace stoker::probe {

// Empty if the process is gone.
std::set<int> allowed_cpus(int pid);

// Those that this process could be given, within its cpuset.
const std::set<int>& possible_cpus();

// The physical cores that these CPUs belong to. It reads a file for each.
model::Reading count_whole_cores(const std::string& root, const std::set<int>& cpus);

void read_shared_memory(const std::string& root, model::HostUsage& usage);

// Leaves out what belongs to the job: its CPU time and its quota.
model::HostUsage read_host_usage(const std::string& root, const std::set<int>& cpus);

}  // namespace stoker::probe

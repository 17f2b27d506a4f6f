#pragma once

#include <optional>
#include <set>
#include <vector>

namespace stoker::launch {

using Cpus = std::set<int>;

struct CpuLayout {
  std::vector<Cpus> cores;     // The allowed ones, neighbours together, each with its SMT siblings.
  std::vector<Cpus> near_gpu;  // In the order in which ranks take the GPUs.
  std::optional<double> quota_cores;
};

struct CpuShare {
  Cpus cpus;
  int threads = 1;
  bool is_near_gpu = false;
};

// Shares are disjoint while there are CPUs enough, and whole cores while there are cores enough.
std::vector<CpuShare> share_out(const CpuLayout& layout, int ranks);

}  // namespace stoker::launch

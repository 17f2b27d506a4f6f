#include "launch/placement/cpu_plan.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace stoker::launch {
namespace {

void deal(const std::vector<Cpus>& units, const std::vector<int>& ranks, std::vector<CpuShare>& shares) {
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const std::size_t first = i * units.size() / ranks.size();
    const std::size_t last = std::max((i + 1) * units.size() / ranks.size(), first + 1);
    CpuShare& share = shares[ranks[i]];
    for (std::size_t unit = first; unit < last; ++unit) share.cpus.insert(units[unit].begin(), units[unit].end());
    share.threads = static_cast<int>(last - first);
  }
}

// False, with nothing dealt, unless every rank can have a core of its own near its GPU.
bool deal_near_gpus(const CpuLayout& layout, std::vector<CpuShare>& shares) {
  if (layout.near_gpu.empty()) return false;
  std::map<Cpus, std::vector<int>> ranks_by_place;
  for (std::size_t rank = 0; rank < shares.size(); ++rank) ranks_by_place[layout.near_gpu[rank % layout.near_gpu.size()]].push_back(static_cast<int>(rank));
  std::vector<CpuShare> dealt(shares.size(), {.is_near_gpu = true});
  Cpus taken;
  for (const auto& [near, ranks] : ranks_by_place) {
    std::vector<Cpus> cores;
    for (const Cpus& core : layout.cores) {
      if (!near.contains(*core.begin())) continue;
      if (!taken.insert(*core.begin()).second) return false;
      cores.push_back(core);
    }
    if (cores.size() < ranks.size()) return false;
    deal(cores, ranks, dealt);
  }
  shares = std::move(dealt);
  return true;
}

}  // namespace

std::vector<CpuShare> share_out(const CpuLayout& layout, int ranks) {
  std::vector<CpuShare> shares(ranks);
  if (!deal_near_gpus(layout, shares)) {
    std::vector<Cpus> single_cpus;
    for (const Cpus& core : layout.cores) {
      for (const int cpu : core) single_cpus.push_back({cpu});
    }
    std::vector<int> all(ranks);
    std::iota(all.begin(), all.end(), 0);
    const bool has_cores_enough = all.size() <= layout.cores.size();
    deal(has_cores_enough ? layout.cores : single_cpus, all, shares);
    for (CpuShare& share : shares) share.threads = has_cores_enough ? share.threads : 1;
  }
  for (CpuShare& share : shares) {
    if (layout.quota_cores) share.threads = std::clamp(static_cast<int>(*layout.quota_cores / ranks), 1, share.threads);
  }
  return shares;
}

}  // namespace stoker::launch

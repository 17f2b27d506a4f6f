#pragma once

#include <cstdint>

#include "launch/supervisor.h"

namespace stoker::launch {

struct ListedGpu {
  std::string visible_as;  // In CUDA_VISIBLE_DEVICES.
  std::string uuid;
  std::string bus_id;
  std::int64_t total_bytes = 0;
};

// Those that CUDA_VISIBLE_DEVICES leaves, in its order. What NVML does not say is left empty.
std::vector<ListedGpu> list_visible_gpus();

// Narrows `gpus`, so that a scheduler's allocation is never widened.
void choose_gpus(const std::string& list, std::vector<ListedGpu>& gpus, RunOptions& options);

void cap_gpu_memory(const std::string& size, const std::vector<ListedGpu>& gpus, RunOptions& options);

}  // namespace stoker::launch

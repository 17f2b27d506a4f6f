#pragma once

#include <array>
#include <map>

#include "model/evidence/gpu.h"
#include "probe/gpu/nvml_api.h"

namespace stoker::probe {

struct GpuReadings {
  std::vector<model::GpuUsage> usage;
  std::vector<model::GpuClient> clients;
};

struct GpuInventory {
  std::string problem;  // Why there are none, or not all.
  std::string driver;
  int cuda_version = 0;  // 12040 for 12.4: the newest that the driver runs.
  std::vector<model::Gpu> gpus;
};

// The machine's NVIDIA GPUs. Any call can take seconds, or hang on a broken GPU.
class Gpus {
 public:
  Gpus();

  const GpuInventory& inventory() const { return inventory_; }
  void read(GpuReadings& readings);

 private:
  struct Handle {
    nvml::Device device = nullptr;
    std::array<nvml::GpmSample, 2> samples{};
    bool has_sample = false;
    unsigned long long last_seen_us = 0;
  };

  void add(unsigned index);
  std::optional<nvml::Memory> memory_of(nvml::Device device) const;
  model::Reading celsius_of(nvml::Device device) const;
  model::GpuUsage usage_of(Handle& handle);
  model::Reading sm_percent(Handle& handle) const;
  std::vector<nvml::ProcessInfo> processes_on(const Handle& handle) const;
  std::optional<std::map<unsigned, double>> busy_by_process(Handle& handle) const;

  nvml::Api api_;
  GpuInventory inventory_;
  std::vector<Handle> handles_;
};

}  // namespace stoker::probe

#pragma once

#include <memory>

#include "probe/gpu/gpus.h"

namespace stoker::probe {

// Reads the GPUs on a thread of its own, so that a slow or hung driver holds nothing up.
class GpuWatcher {
 public:
  GpuWatcher();
  GpuWatcher(const GpuWatcher&) = delete;
  GpuWatcher& operator=(const GpuWatcher&) = delete;
  ~GpuWatcher();

  // Nothing if the first reading has not come within `patience`.
  std::optional<GpuInventory> inventory(Nanos patience = 0) const;
  GpuReadings take_readings();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace stoker::probe

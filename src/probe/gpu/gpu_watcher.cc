#include "probe/gpu/gpu_watcher.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace stoker::probe {

struct GpuWatcher::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  std::optional<GpuInventory> inventory;
  GpuReadings readings;
  bool should_stop = false;
  bool has_stopped = false;

  void watch() {
    constexpr int kQuickReadings = 120;  // So that a short run has enough.
    Gpus gpus;
    std::unique_lock lock(mutex);
    for (int count = 0; !should_stop; ++count) {
      lock.unlock();
      GpuReadings fresh;
      gpus.read(fresh);
      lock.lock();
      if (!inventory) inventory = gpus.inventory();
      readings.usage.insert(readings.usage.end(), fresh.usage.begin(), fresh.usage.end());
      readings.clients.insert(readings.clients.end(), fresh.clients.begin(), fresh.clients.end());
      changed.notify_all();
      if (fresh.usage.empty()) break;
      changed.wait_for(lock, std::chrono::milliseconds(count < kQuickReadings ? 250 : 1000),
                       [&] { return should_stop; });
    }
    has_stopped = true;
    changed.notify_all();
  }
};

GpuWatcher::GpuWatcher() : shared_(std::make_shared<Shared>()) {
  std::thread([shared = shared_] { shared->watch(); }).detach();
}

GpuWatcher::~GpuWatcher() {
  std::unique_lock lock(shared_->mutex);
  shared_->should_stop = true;
  shared_->changed.notify_all();
  shared_->changed.wait_for(lock, std::chrono::milliseconds(100),
                            [&] { return shared_->has_stopped; });
}

std::optional<GpuInventory> GpuWatcher::inventory(Nanos patience) const {
  std::unique_lock lock(shared_->mutex);
  if (patience > 0)
    shared_->changed.wait_for(lock, std::chrono::nanoseconds(patience),
                              [&] { return shared_->inventory.has_value(); });
  return shared_->inventory;
}

GpuReadings GpuWatcher::take_readings() {
  const std::lock_guard lock(shared_->mutex);
  return std::exchange(shared_->readings, {});
}

}  // namespace stoker::probe

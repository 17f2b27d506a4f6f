#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "data/loader/block_cache.h"
#include "data/loader/pipeline.h"

namespace stoker::data {

// One pass over the data. Each thread builds whole batches, and they are handed over in order, so
// the number of threads changes nothing but the speed.
class Epoch {
 public:
  // A plan that is `given` holds the batches from `first_batch` on, and may be part of an epoch.
  Epoch(std::shared_ptr<Pipeline> pipeline, std::uint64_t number, std::uint64_t first_batch,
        bool uses_lent_memory, std::optional<EpochPlan> given = std::nullopt);
  Epoch(const Epoch&) = delete;
  Epoch& operator=(const Epoch&) = delete;
  ~Epoch();

  const Pipeline& pipeline() const { return *pipeline_; }
  LentMemory& lent_memory() { return lent_; }

  bool is_over() const { return delivered_ >= end_; }
  // Whether the next batch is there to `take`.
  bool wait(Nanos patience);
  // Throws what building that batch threw. The epoch can go on after it.
  Batch take();
  // Whether its threads have ended by then. One may be waiting for a server.
  bool stop_within(Nanos patience);

 private:
  struct Result {
    bool ready = false;
    Batch batch;
    std::exception_ptr failure;
  };

  void prepare();
  std::span<const std::uint32_t> samples_of(std::uint64_t batch) const;
  void work();
  Buffer allocate(std::size_t size);
  void stop();

  std::shared_ptr<Pipeline> pipeline_;
  std::shared_ptr<BufferPool> pool_;
  LentMemory lent_;
  bool uses_lent_memory_;
  std::uint64_t number_;
  std::uint64_t first_;
  std::uint64_t end_;

  std::once_flag prepared_;
  std::exception_ptr failure_to_prepare_;
  bool is_given_;
  EpochPlan plan_;  // From batch `first_` on.
  std::unique_ptr<BlockCache> blocks_;

  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_batch_;
  std::size_t depth_;  // The batches that may be under way or ready.
  std::vector<Result> ring_;
  std::size_t ended_ = 0;  // Of the threads.
  std::uint64_t started_;
  std::uint64_t delivered_;
  std::atomic<bool> stopped_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace stoker::data

#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "data/loader/buffers.h"
#include "data/loader/order.h"

namespace stoker::data {

// Memory that holds a shard's bytes from `first_offset` on.
struct ShardMemory {
  const char* data = nullptr;
  std::uint64_t first_offset = 0;

  const char* at(std::uint64_t offset) const { return data + (offset - first_offset); }
};

// Reads a pack's blocks on a thread of its own, one at a time and in the order of their first use,
// and keeps each until its last.
class BlockCache {
 public:
  BlockCache(const Pack& pack, const std::vector<Block>& blocks,
             std::span<const std::uint32_t> order, const OrderOptions& options);
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache();

  ShardMemory wait_for(std::uint32_t sample);
  // No sample before this place in the order will be asked for, or read, again.
  void release_before(std::size_t place);
  // Makes all waiting end with an error.
  void stop();

 private:
  struct Slot {
    std::uint32_t first_sample;
    // Of the samples that are used: a rank's stretch may begin or end within a block.
    std::uint32_t lowest = UINT32_MAX;
    std::uint32_t highest = 0;
    std::size_t last_place = 0;
    std::size_t turn = 0;
    Buffer buffer;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::exception_ptr failure;
  };

  Slot& slot_of(std::uint32_t sample);
  void fetch_ahead(std::size_t turn) const;
  void read_blocks();
  void read_block(Slot& slot);

  const Pack& pack_;
  std::uint64_t budget_bytes_;
  std::shared_ptr<BufferPool> pool_;
  std::vector<Slot> slots_;
  std::vector<Slot*> turns_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Slot*> held_;
  std::uint64_t held_bytes_ = 0;
  std::size_t turns_done_ = 0;
  std::size_t turns_needed_ = 0;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace stoker::data

#include "data/loader/block_cache.h"

#include <fcntl.h>

#include <algorithm>

#include "data/common/fail.h"
#include "data/common/parallel.h"
#include "data/pack/pack.h"

namespace stoker::data {

BlockCache::BlockCache(const Pack& pack, const std::vector<Block>& blocks,
                       std::span<const std::uint32_t> order, const OrderOptions& options)
    : pack_(pack),
      budget_bytes_(options.buffer_bytes),
      pool_(std::make_shared<BufferPool>(
          std::min<std::uint64_t>(budget_bytes_ / options.block_bytes, 256))) {
  for (const Block& block : blocks) slots_.push_back({block.first_sample});
  for (std::size_t place = 0; place < order.size(); ++place) {
    Slot& slot = slot_of(order[place]);
    if (slot.lowest > slot.highest) {
      slot.turn = turns_.size();
      turns_.push_back(&slot);
    }
    slot.lowest = std::min(slot.lowest, order[place]);
    slot.highest = std::max(slot.highest, order[place]);
    slot.last_place = place;
  }
  thread_ = start_thread([this] { read_blocks(); });
}

BlockCache::~BlockCache() {
  stop();
  thread_.join();
}

void BlockCache::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
}

BlockCache::Slot& BlockCache::slot_of(std::uint32_t sample) {
  return *std::prev(std::partition_point(
      slots_.begin(), slots_.end(), [&](const Slot& slot) { return slot.first_sample <= sample; }));
}

void BlockCache::read_block(Slot& slot) {
  const Pack::Place place = pack_.locate(slot.lowest);
  const Shard& shard = pack_.shard(place.shard);
  slot.offset = shard.record_offset(place.row);
  const std::uint64_t end = shard.records_end(place.row, slot.highest - slot.lowest + 1);
  slot.size = end - slot.offset;
  slot.buffer = pool_->take(slot.size);
  about(shard.path(), [&] {
    if (shard.remote() != nullptr)
      return shard.remote()->read(slot.offset, slot.size, slot.buffer.get(),
                                  Object::Access::InOrder);
    const InputFile file(shard.path());
    require_size(file.size(), pack_.description().shards[place.shard].footer);
    // Otherwise the kernel reads in its own small steps, and on past the block's end.
    posix_fadvise(file.fd(), 0, 0, POSIX_FADV_RANDOM);
    file.read(slot.offset, slot.size, slot.buffer.get());
  });
}

void BlockCache::fetch_ahead(std::size_t turn) const try {
  constexpr std::size_t kBlocksAhead = 3;
  for (const Slot* slot :
       std::span(turns_).subspan(turn, std::min(kBlocksAhead + 1, turns_.size() - turn))) {
    const auto [number, row] = pack_.locate(slot->lowest);
    const Shard& shard = pack_.shard(number);
    const std::uint64_t start = shard.record_offset(row);
    shard.remote()->expect(start, shard.records_end(row, slot->highest - slot->lowest + 1) - start,
                           Object::Access::InOrder);
  }
} catch (const Error&) {
  // The block whose fault it is will tell of it.
}

void BlockCache::read_blocks() {
  std::unique_lock lock(mutex_);
  while (turns_done_ < turns_.size()) {
    changed_.wait(lock, [&] {
      return stopped_ || held_bytes_ < budget_bytes_ || turns_done_ < turns_needed_;
    });
    if (stopped_) return;
    Slot& slot = *turns_[turns_done_];
    lock.unlock();
    try {
      if (pack_.is_remote()) fetch_ahead(slot.turn);
      read_block(slot);
    } catch (...) {
      slot.failure = std::current_exception();
    }
    lock.lock();
    held_.push_back(&slot);
    held_bytes_ += slot.size;
    ++turns_done_;
    changed_.notify_all();
  }
}

ShardMemory BlockCache::wait_for(std::uint32_t sample) {
  const Slot& slot = slot_of(sample);
  std::unique_lock lock(mutex_);
  if (slot.turn >= turns_done_) {
    turns_needed_ = std::max(turns_needed_, slot.turn + 1);
    changed_.notify_all();
    changed_.wait(lock, [&] { return stopped_ || slot.turn < turns_done_; });
  }
  give_up_if(stopped_);
  if (slot.failure) std::rethrow_exception(slot.failure);
  return {slot.buffer.get(), slot.offset};
}

void BlockCache::release_before(std::size_t place) {
  const std::lock_guard lock(mutex_);
  const std::size_t released = std::erase_if(held_, [&](Slot* slot) {
    if (slot->last_place >= place) return false;
    held_bytes_ -= slot->size;
    slot->buffer.reset();
    return true;
  });
  if (released > 0) changed_.notify_all();
}

}  // namespace stoker::data

#include "data/loader/buffers.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <new>
#include <utility>

#include "data/common/bytes.h"

namespace stoker::data {
namespace {

constexpr std::size_t kBufferAlignment = 64;
// Below this, malloc reuses memory well enough.
constexpr std::size_t kSmallestPooled = 64 << 10;
constexpr std::size_t kHugePage = 2 << 20;

std::span<char> map_memory(std::size_t size) {
  // The next batch may be a little longer.
  size = divide_up(size + size / 8, kSmallestPooled) * kSmallestPooled;
  if (size > kHugePage / 2) size = divide_up(size, kHugePage) * kHugePage;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, size, MADV_HUGEPAGE);
  return {static_cast<char*>(memory), size};
}

void unmap_memory(std::span<char> memory) { munmap(memory.data(), memory.size()); }

}  // namespace

Buffer plain_buffer(std::size_t size) {
  void* memory =
      std::aligned_alloc(kBufferAlignment, (size / kBufferAlignment + 1) * kBufferAlignment);
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<char*>(memory), std::free};
}

BufferPool::BufferPool(std::size_t most_kept) : most_kept_(most_kept), process_(getpid()) {
  spare_.reserve(most_kept + 1);
}

BufferPool::~BufferPool() {
  if (is_in_its_process()) std::for_each(spare_.begin(), spare_.end(), unmap_memory);
}

bool BufferPool::is_in_its_process() const { return getpid() == process_; }

Buffer BufferPool::take(std::size_t size) {
  if (size < kSmallestPooled) return plain_buffer(size);
  std::span<char> memory;
  {
    // The one most lately used is the likeliest to be in the processor's cache.
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(spare_.rbegin(), spare_.rend(), [&](std::span<char> spare) {
      return spare.size() >= size && spare.size() <= 3 * size;
    });
    if (found != spare_.rend()) {
      memory = *found;
      spare_.erase(std::next(found).base());
    }
  }
  if (memory.empty()) memory = map_memory(size);
  return {memory.data(), [memory, home = weak_from_this()](char*) {
            const std::shared_ptr<BufferPool> pool = home.lock();
            if (pool && pool->is_in_its_process()) return pool->give_back(memory);
            unmap_memory(memory);
          }};
}

void BufferPool::give_back(std::span<char> memory) {
  std::unique_lock lock(mutex_);
  spare_.push_back(memory);
  // An epoch keeps more batches ready where they are small.
  std::size_t bytes = 0;
  for (const std::span<char> spare : spare_) bytes += spare.size();
  if (spare_.size() <= most_kept_ || bytes <= 2 * kHugePage) return;
  const std::span<char> oldest = spare_.front();
  spare_.erase(spare_.begin());
  lock.unlock();
  unmap_memory(oldest);
}

void LentMemory::lend(std::span<char> memory) {
  const std::lock_guard lock(mutex_);
  pieces_.push_back(memory);
}

Buffer LentMemory::take(std::size_t size) {
  if (size < kSmallestPooled) return nullptr;
  size = std::bit_ceil(size);  // PyTorch's allocator rounds so in any case.
  const std::lock_guard lock(mutex_);
  wishes_.push_back(size);
  const auto found = std::find_if(pieces_.begin(), pieces_.end(),
                                  [&](std::span<char> piece) { return piece.size() == size; });
  if (found == pieces_.end()) return nullptr;
  Buffer buffer(found->data(), [](char*) {});
  pieces_.erase(found);
  return buffer;
}

std::vector<std::size_t> LentMemory::take_wishes() {
  const std::lock_guard lock(mutex_);
  return std::exchange(wishes_, {});
}

}  // namespace stoker::data

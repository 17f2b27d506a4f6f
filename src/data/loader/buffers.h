#pragma once

#include <sys/types.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace stoker::data {

// Memory aligned to 64 bytes. It goes back to where it came from when its last owner lets go, so
// that a batch which the user still holds is never written to.
using Buffer = std::shared_ptr<char>;

Buffer plain_buffer(std::size_t size);

// Fresh memory costs a page fault for each page, which is more than filling it does.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  explicit BufferPool(std::size_t most_kept);
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  Buffer take(std::size_t size);
  // A forked child must make a pool of its own: this one's lock may be held for ever.
  bool is_in_its_process() const;

 private:
  void give_back(std::span<char> memory);

  std::size_t most_kept_;
  pid_t process_;
  std::mutex mutex_;
  std::vector<std::span<char>> spare_;
};

// Memory that the caller owns and wants batches in, such as pinned memory. Each piece is used once.
class LentMemory {
 public:
  void lend(std::span<char> memory);
  // Empty if no piece suits. Some piece will soon, if the lender heeds `take_wishes`.
  Buffer take(std::size_t size);
  // The size of each piece that was used or missed since the last call.
  std::vector<std::size_t> take_wishes();

 private:
  std::mutex mutex_;
  std::vector<std::span<char>> pieces_;
  std::vector<std::size_t> wishes_;
};

}  // namespace stoker::data

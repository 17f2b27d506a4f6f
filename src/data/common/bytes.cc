#include "data/common/bytes.h"

#include <algorithm>

namespace stoker::data {

char* Arena::take(std::size_t size) {
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kSmallestChunk = 64 << 10;
  size = divide_up(size, kAlignment) * kAlignment;
  if (chunks_.empty() || used_ + size > chunks_.back().size) {
    const std::size_t chunk =
        std::max(size, chunks_.empty() ? kSmallestChunk : chunks_.back().size * 3 / 2);
    chunks_.push_back({std::make_unique_for_overwrite<char[]>(chunk + kSlack), chunk});
    used_ = 0;
  }
  used_ += size;
  return chunks_.back().memory.get() + used_ - size;
}

std::string_view Arena::keep(std::string_view bytes) {
  char* copy = take(bytes.size());
  bytes.copy(copy, bytes.size());
  return {copy, bytes.size()};
}

void Arena::reset() {
  // Chunks grow, so the last soon holds all that one round needs.
  if (chunks_.size() > 1) chunks_.erase(chunks_.begin(), chunks_.end() - 1);
  used_ = 0;
}

}  // namespace stoker::data

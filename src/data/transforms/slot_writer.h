#pragma once

#include <array>
#include <cstddef>

namespace stoker::data {

// Writes memory from front to back. An ordinary store first fetches the line that it replaces, so
// for a batch too large for the processor's cache, whole lines are gathered here and sent past it.
class SlotWriter {
 public:
  static constexpr std::size_t kLongestPiece = 1024;

  SlotWriter(char* out, bool passes_cache);
  SlotWriter(const SlotWriter&) = delete;
  SlotWriter& operator=(const SlotWriter&) = delete;
  ~SlotWriter();

  // Calls `make(place, first, count)` for each piece of the next `count` elements.
  template <typename Make>
  void write(std::size_t count, std::size_t width, const Make& make) {
    if (!passes_cache_) {
      make(out_, 0, count);
      out_ += count * width;
      return;
    }
    const std::size_t most = kLongestPiece / width;
    for (std::size_t first = 0; first < count; first += most) {
      const std::size_t piece = count - first < most ? count - first : most;
      make(&gathered_[held_], first, piece);
      held_ += piece * width;
      if (held_ >= kLongestPiece / 2) send_whole_lines();
    }
  }

  void copy(const char* in, std::size_t size);

 private:
  static constexpr std::size_t kLine = 64;

  void send_whole_lines();

  bool passes_cache_;
  std::size_t foreign_;  // Bytes at the start of the first line that are not ours to write.
  std::size_t held_;
  char* out_;  // Where `gathered_` belongs.
  alignas(kLine) std::array<char, 2 * kLongestPiece> gathered_;
};

}  // namespace stoker::data

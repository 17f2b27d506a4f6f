#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace stoker::data {

static_assert(std::endian::native == std::endian::little);

// Files and values are held in memory whole, so their size is bounded.
constexpr std::uint64_t kLargestValue = 4'000'000'000;

// Reads a little-endian number from any address.
template <typename Number>
Number load(const char* at) {
  Number number;
  std::memcpy(&number, at, sizeof number);
  return number;
}

template <typename Number>
std::string_view bytes_of(const Number& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

constexpr std::uint64_t divide_up(std::uint64_t count, std::uint64_t by) {
  return count / by + (count % by != 0 ? 1 : 0);
}

// Memory that is handed out piece by piece and taken back all at once, to be used again.
class Arena {
 public:
  // Not cleared. Kernels may read up to kSlack bytes past the end.
  char* take(std::size_t size);
  std::string_view keep(std::string_view bytes);
  void reset();

  static constexpr std::size_t kSlack = 64;

 private:
  struct Chunk {
    std::unique_ptr<char[]> memory;
    std::size_t size;
  };
  std::vector<Chunk> chunks_;
  std::size_t used_ = 0;  // Of the last chunk.
};

}  // namespace stoker::data

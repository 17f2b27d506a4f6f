#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace stoker::data {

// SplitMix64. The standard library's distributions differ between its versions, and a seed must
// give the same order on every machine.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  // An independent generator for each `name`.
  Random stream(std::uint64_t name) const {
    return Random(Random(Random(state_).next() ^ name).next());
  }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  std::uint64_t below(std::uint64_t limit) {
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(next()) * limit >> 64);
  }

  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
  }

  template <typename Item>
  void shuffle(std::span<Item> items) {
    for (std::size_t left = items.size(); left > 1; --left)
      std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace stoker::data

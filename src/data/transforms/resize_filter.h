#pragma once

#include <algorithm>
#include <span>

#include "data/common/bytes.h"
#include "data/transforms/geometry.h"

namespace stoker::data {

template <typename Number>
std::span<Number> zeros(std::size_t count, Arena& arena) {
  const std::span numbers(reinterpret_cast<Number*>(arena.take(count * sizeof(Number))), count);
  std::fill(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// For each output along an axis, the run of inputs that it blends, and their weights.
struct Filter {
  int first = 0;  // Of the inputs that are used at all. `starts` count from it.
  int size = 1;
  int taps = 0;       // Room for each output; even.
  int lost_bits = 0;  // Weights that can overshoot are halved, so that sums still fit.
  std::span<std::int32_t> starts;
  std::span<std::int32_t> counts;
  std::span<std::int16_t> weights;
};

// As Pillow's. Each weight is given `repeats` times.
Filter make_filter(const AxisMap& axis, Interpolation interpolation, int repeats, Arena& arena);

// The input for each output, or -1 in the padding. It steps as Pillow does, to round as it does.
std::span<std::int32_t> nearest_inputs(const AxisMap& axis, Arena& arena);

}  // namespace stoker::data

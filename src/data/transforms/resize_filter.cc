#include "data/transforms/resize_filter.h"

#include <cmath>

namespace stoker::data {
namespace {

// For numbers above -65536. std::lround would be a call in an inner loop.
int nearest(double number) { return static_cast<int>(number + 65536.5) - 65536; }

double triangle(double distance) { return std::max(0.0, 1 - distance); }

// Keys's curve with a = -0.5.
double cubic(double distance) {
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? ((2.5 - 0.5 * distance) * distance - 4) * distance + 2 : 0;
}

}  // namespace

// The curve widens with the reduction, which is what removes aliasing.
Filter make_filter(const AxisMap& axis, Interpolation interpolation, int repeats, Arena& arena) {
  const bool is_cubic = interpolation == Interpolation::Bicubic;
  const double scale = static_cast<double>(axis.source_size) / axis.scaled_size;
  const double width = interpolation == Interpolation::Nearest ? 0.5 : std::max(scale, 1.0);
  const double narrowness = 1 / width;
  const double reach = is_cubic ? 2 * width : width;
  const std::size_t outputs = divide_up(axis.window_size, 4) * 4;
  Filter filter{.first = axis.source_size,
                .taps = static_cast<int>(std::ceil(reach)) * 2,
                .lost_bits = is_cubic ? 1 : 0};
  filter.starts = zeros<std::int32_t>(outputs, arena);
  filter.counts = zeros<std::int32_t>(outputs, arena);
  filter.weights = zeros<std::int16_t>(outputs * filter.taps * repeats, arena);
  const auto heights = zeros<double>(filter.taps, arena);
  const auto nearest_ones = interpolation == Interpolation::Nearest ? nearest_inputs(axis, arena)
                                                                    : std::span<std::int32_t>();
  int end_of_used = 0;
  for (int output = 0; output < axis.window_size; ++output) {
    const int position = axis.scaled_position(output);
    if (!axis.is_visible(position)) continue;
    const double centre = nearest_ones.empty() ? (position + 0.5) * scale
                                               : nearest_ones[output] - axis.source_start + 0.5;
    const int start = nearest(std::max(0.0, centre - reach));
    int count = std::min(std::min(axis.source_size, nearest(centre + reach)) - start, filter.taps);
    double total = 0;
    for (int tap = 0; tap < count; ++tap) {
      const double distance = std::abs(start + tap + 0.5 - centre) * narrowness;
      total += heights[tap] = is_cubic ? cubic(distance) : triangle(distance);
    }
    if (heights[count - 1] == 0) --count;
    // Rounding the running sum keeps the weights' sum exact, however many there are.
    const double unit = (is_cubic ? 1 << 14 : INT16_MAX) / total;
    double sum = 0;
    for (int tap = 0, given = 0; tap < count; ++tap) {
      sum += heights[tap];
      const int weight = nearest(sum * unit) - given;
      std::fill_n(&filter.weights[(std::size_t{1} * output * filter.taps + tap) * repeats], repeats,
                  weight);
      given += weight;
    }
    filter.starts[output] = start;
    filter.counts[output] = count;
    filter.first = std::min(filter.first, start);
    end_of_used = std::max(end_of_used, start + count);
  }
  filter.first = std::min(filter.first, axis.source_size - 1);
  filter.size = std::max(1, end_of_used - filter.first);
  for (std::int32_t& start : filter.starts) start = std::max(0, start - filter.first);
  filter.first += axis.source_start;
  return filter;
}

std::span<std::int32_t> nearest_inputs(const AxisMap& axis, Arena& arena) {
  const double step = static_cast<double>(axis.source_size) / axis.scaled_size;
  const auto scaled = zeros<std::int32_t>(axis.scaled_size, arena);
  double place = step / 2;
  for (std::int32_t& input : scaled) {
    input = axis.source_start + std::min(static_cast<int>(place), axis.source_size - 1);
    place += step;
  }
  const auto inputs = zeros<std::int32_t>(axis.window_size, arena);
  for (int output = 0; output < axis.window_size; ++output) {
    const int position = axis.scaled_position(output);
    inputs[output] = axis.is_visible(position) ? scaled[position] : -1;
  }
  return inputs;
}

}  // namespace stoker::data

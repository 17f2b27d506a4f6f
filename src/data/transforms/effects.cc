#include "data/transforms/effects.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "data/kernels/colours.h"

namespace stoker::data {
namespace {

using Table = std::array<std::uint8_t, 256>;
using Histogram = std::array<std::uint32_t, 256>;

Table stretching(const Histogram& counts) {
  int low = 0;
  int high = 255;
  while (counts[low] == 0) ++low;
  while (counts[high] == 0) --high;
  if (high == low) std::tie(low, high) = std::pair(0, 255);
  const double scale = 255.0 / (high - low);
  Table table{};
  for (int level = 0; level < 256; ++level)
    table[level] = std::clamp(static_cast<int>(level * scale - low * scale), 0, 255);
  return table;
}

Table equalising(const Histogram& counts) {
  const auto brightest =
      std::find_if(counts.rbegin(), counts.rend(), [](std::uint32_t count) { return count > 0; });
  const std::uint64_t step = std::accumulate(brightest + 1, counts.rend(), std::uint64_t{0}) / 255;
  Table table{};
  std::uint64_t below = step / 2;
  for (int level = 0; level < 256; below += counts[level++])
    table[level] = step == 0 ? level : std::min<std::uint64_t>(below / step, 255);
  return table;
}

void map_by_histogram(const Canvas& canvas, Table (*make_table)(const Histogram&)) {
  std::array<Histogram, 3> counts{};
  const auto for_each_level = [&](const auto& visit) {
    for (std::size_t y = 0; y < canvas.height; ++y) {
      for (std::uint8_t *pixel = canvas.row(y), *end = pixel + 4 * canvas.width; pixel < end;
           pixel += 4) {
        visit(0, pixel[0]);
        visit(1, pixel[1]);
        visit(2, pixel[2]);
      }
    }
  };
  for_each_level([&](int channel, std::uint8_t level) { ++counts[channel][level]; });
  const std::array tables = {make_table(counts[0]), make_table(counts[1]), make_table(counts[2])};
  for_each_level([&](int channel, std::uint8_t& level) { level = tables[channel][level]; });
}

// From a place in the output to one in the input.
std::array<double, 6> matrix_of(const Effect& effect, const Canvas& canvas) {
  switch (effect.kind) {
    case Effect::Kind::ShearX: return {1, effect.amount, 0, 0, 1, 0};
    case Effect::Kind::ShearY: return {1, 0, 0, effect.amount, 1, 0};
    case Effect::Kind::TranslateX: return {1, 0, -effect.amount, 0, 1, 0};
    case Effect::Kind::TranslateY: return {1, 0, 0, 0, 1, -effect.amount};
    default:
      const double cosine = std::cos(effect.amount * std::numbers::pi / 180);
      const double sine = -std::sin(effect.amount * std::numbers::pi / 180);
      const double x = canvas.width / 2.0;
      const double y = canvas.height / 2.0;
      return {cosine, sine, x - cosine * x - sine * y, -sine, cosine, y + sine * x - cosine * y};
  }
}

void warp_by(const Effect& effect, const Canvas& in, const Canvas& out) {
  const auto [red, green, blue] = effect.transform->augmenting.fill;
  const std::uint32_t fill =
      static_cast<int>(red) | static_cast<int>(green) << 8 | static_cast<int>(blue) << 16;
  const bool moves_whole_pixels =
      effect.kind == Effect::Kind::TranslateX || effect.kind == Effect::Kind::TranslateY;
  const Interpolation way =
      moves_whole_pixels ? Interpolation::Nearest : effect.transform->interpolation;
  warp(in, matrix_of(effect, in).data(),
       way == Interpolation::Nearest    ? 1
       : way == Interpolation::Bilinear ? 2
                                        : 4,
       fill, out);
}

// Without the tails that could not change a level.
std::vector<float> bell(double size, double sigma) {
  const int reach = static_cast<int>(std::min(size / 2, 4 * sigma + 1));
  std::vector<float> weights;
  for (int at = -reach; at <= reach; ++at)
    weights.push_back(std::exp(-0.5 * at * at / (sigma * sigma)));
  const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
  for (float& weight : weights) weight /= total;
  return weights;
}

}  // namespace

Pixels apply_effect(const Effect& effect, const Pixels& pixels, int height, int width,
                    Arena& arena) {
  const auto canvas_of = [&](const Pixels& each) {
    return Canvas{each.data, each.stride, std::size_t{1} * width, std::size_t{1} * height};
  };
  const Canvas in = canvas_of(pixels);
  const auto into_new = [&](const auto& draw) {
    const Pixels out = new_pixels(width, height, arena);
    draw(canvas_of(out));
    return out;
  };
  const auto amount = static_cast<float>(effect.amount);
  switch (effect.kind) {
    case Effect::Kind::Identity: break;
    case Effect::Kind::Brightness: blend_with_level(in, 0, amount); break;
    case Effect::Kind::Contrast: blend_with_level(in, mean_grey(in), amount); break;
    case Effect::Kind::Color: blend_with_grey(in, amount); break;
    case Effect::Kind::Hue: turn_hue(in, static_cast<int>(effect.amount * 255)); break;
    case Effect::Kind::Posterize:
      mask_and_invert(in, 0xFF00 >> static_cast<int>(amount), 256);
      break;
    case Effect::Kind::Solarize:
      mask_and_invert(in, 0xFF, static_cast<int>(std::ceil(amount)));
      break;
    case Effect::Kind::AutoContrast: map_by_histogram(in, stretching); break;
    case Effect::Kind::Equalize: map_by_histogram(in, equalising); break;
    case Effect::Kind::Sharpness:
      return into_new([&](const Canvas& out) { sharpen(in, amount, out); });
    case Effect::Kind::Blur:
      return into_new([&](const Canvas& out) {
        const std::vector<float> across = bell(effect.transform->augmenting.kernel[0], amount);
        const std::vector<float> down = bell(effect.transform->augmenting.kernel[1], amount);
        blur(in, across, down,
             reinterpret_cast<float*>(
                 arena.take(4 * sizeof(float) * (2 * in.width + across.size()))),
             out);
      });
    default: return into_new([&](const Canvas& out) { warp_by(effect, in, out); });
  }
  return pixels;
}

}  // namespace stoker::data

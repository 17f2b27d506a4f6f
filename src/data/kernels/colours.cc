#include "data/kernels/colours.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "data/common/bytes.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/kernels/colours.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stoker::data::HWY_NAMESPACE {
// The compiler vectorises these loops by itself.

using FourLevels = float __attribute__((vector_size(16)));
using FourInts = std::int32_t __attribute__((vector_size(16)));
using FourBytes = std::uint8_t __attribute__((vector_size(4)));

HWY_INLINE std::int32_t pixel_at(const std::uint8_t* row, std::size_t x) {
  return load<std::int32_t>(reinterpret_cast<const char*>(row) + 4 * x);
}

HWY_INLINE int level_of(std::int32_t pixel, int channel) { return pixel >> 8 * channel & 0xFF; }

HWY_INLINE int grey_of(std::int32_t pixel) {
  return (level_of(pixel, 0) * 19595 + level_of(pixel, 1) * 38470 + level_of(pixel, 2) * 7471 +
          0x8000) >>
         16;
}

HWY_INLINE int blended(int from, int to, float factor) {
  const auto level =
      static_cast<int>(static_cast<float>(from) + factor * static_cast<float>(to - from));
  return HWY_MAX(HWY_MIN(level, 255), 0);
}

template <typename Change>
HWY_INLINE void change_pixels(const Canvas& canvas, const Change change) {
  for (std::size_t y = 0, width = canvas.width; y < canvas.height; ++y) {
    std::uint8_t* row = canvas.row(y);
    for (std::size_t x = 0; x < width; ++x) {
      const std::int32_t pixel = change(pixel_at(row, x));
      std::memcpy(row + 4 * x, &pixel, 4);
    }
  }
}

HWY_INLINE std::int32_t blended_pixel(int from, std::int32_t pixel, float factor) {
  return blended(from, level_of(pixel, 0), factor) |
         blended(from, level_of(pixel, 1), factor) << 8 |
         blended(from, level_of(pixel, 2), factor) << 16;
}

int mean_grey_impl(const Canvas& canvas) {
  std::uint64_t sum = 0;
  for (std::size_t y = 0; y < canvas.height; ++y) {
    for (std::size_t x = 0; x < canvas.width; ++x)
      sum += static_cast<unsigned>(grey_of(pixel_at(canvas.row(y), x)));
  }
  const std::uint64_t count = canvas.width * canvas.height;
  return (2 * sum + count) / (2 * count);
}

void blend_with_level_impl(const Canvas& canvas, int level, float factor) {
  change_pixels(canvas,
                [=](std::int32_t pixel) HWY_ATTR { return blended_pixel(level, pixel, factor); });
}

void blend_with_grey_impl(const Canvas& canvas, float factor) {
  change_pixels(canvas, [=](std::int32_t pixel)
                            HWY_ATTR { return blended_pixel(grey_of(pixel), pixel, factor); });
}

void sharpen_impl(const Canvas& in, float factor, const Canvas& out) {
  const std::size_t levels = 4 * in.width;
  for (std::size_t y = 0; y < in.height; ++y) {
    const std::uint8_t* HWY_RESTRICT row = in.row(y);
    std::uint8_t* HWY_RESTRICT result = out.row(y);
    std::memcpy(result, row, levels);
    if (y == 0 || y + 1 == in.height) continue;
    const std::uint8_t* HWY_RESTRICT above = in.row(y - 1);
    const std::uint8_t* HWY_RESTRICT below = in.row(y + 1);
    for (std::size_t at = 4; at < levels - 4; ++at) {
      const std::uint16_t sum = above[at - 4] + above[at] + above[at + 4] + row[at - 4] +
                                5 * row[at] + row[at + 4] + below[at - 4] + below[at] +
                                below[at + 4] + 6;
      result[at] = blended(sum / 13, row[at], factor);
    }
  }
}

void mask_and_invert_impl(const Canvas& canvas, int mask, int threshold) {
  const std::uint8_t first_inverted = HWY_MIN(threshold, 255);
  const std::uint8_t inverse = threshold > 255 ? 0 : 0xFF;
  for (std::size_t y = 0, levels = 4 * canvas.width; y < canvas.height; ++y) {
    std::uint8_t* row = canvas.row(y);
    for (std::size_t at = 0; at < levels; ++at)
      row[at] = (row[at] ^ (row[at] >= first_inverted ? inverse : 0)) & mask;
  }
}

// Through a hue and a saturation of one byte each, as in Pillow's HSV.
HWY_INLINE std::int32_t with_turned_hue(std::int32_t pixel, int turn) {
  const int red = level_of(pixel, 0);
  const int green = level_of(pixel, 1);
  const int blue = level_of(pixel, 2);
  const int most = HWY_MAX(red, HWY_MAX(green, blue));
  const int range = most - HWY_MIN(red, HWY_MIN(green, blue));
  const int angle = red == most     ? green - blue + (green < blue ? 6 * range : 0)
                    : green == most ? 2 * range + blue - red
                                    : 4 * range + red - green;
  const auto hue =
      static_cast<int>(static_cast<float>(255 * angle) / static_cast<float>(HWY_MAX(6 * range, 1)));
  const auto saturation =
      static_cast<int>(static_cast<float>(255 * range) / static_cast<float>(HWY_MAX(most, 1)));
  const float sixths = static_cast<float>((hue + turn) & 0xFF) * (6.0F / 255);
  const float depth = static_cast<float>(most * saturation) * (1.0F / 255);
  const auto channel = [&](float start) HWY_ATTR {
    const float place = start + sixths - (start + sixths >= 6 ? 6.0F : 0.0F);
    const float dip = HWY_MIN(place, 4 - place);
    return static_cast<int>(static_cast<float>(most) + 0.5F -
                            depth * HWY_MAX(HWY_MIN(dip, 1.0F), 0.0F));
  };
  return channel(5) | channel(3) << 8 | channel(1) << 16;
}

void turn_hue_impl(const Canvas& canvas, int turn) {
  change_pixels(canvas, [=](std::int32_t pixel) HWY_ATTR { return with_turned_hue(pixel, turn); });
}

// In fixed point, as Pillow steps.
void warp_nearest(const Canvas in, const double* matrix, std::uint32_t fill, const Canvas out) {
  const auto fixed = [](double number) {
    return static_cast<std::int64_t>(std::floor(number * 65536 + 0.5));
  };
  const std::int64_t step_x = fixed(matrix[0]);
  const std::int64_t step_y = fixed(matrix[3]);
  for (std::int64_t row = 0; row < static_cast<std::int64_t>(out.height); ++row) {
    std::int64_t x = fixed(matrix[2] + (matrix[0] + matrix[1]) / 2) + row * fixed(matrix[1]);
    std::int64_t y = fixed(matrix[5] + (matrix[3] + matrix[4]) / 2) + row * fixed(matrix[4]);
    for (std::uint8_t *result = out.row(row), *end = result + 4 * out.width; result < end;
         result += 4, x += step_x, y += step_y) {
      const std::size_t column = x >> 16;
      const std::size_t line = y >> 16;
      const std::uint32_t pixel =
          column < in.width && line < in.height ? pixel_at(in.row(line), column) : fill;
      std::memcpy(result, &pixel, 4);
    }
  }
}

template <std::size_t kTaps>
HWY_INLINE FourLevels between(const std::array<FourLevels, kTaps>& at, float share) {
  if constexpr (kTaps == 2) {
    return at[0] + (at[1] - at[0]) * share;
  } else {
    const FourLevels cubic = at[1] - at[0] + at[3] - at[2];
    return at[1] + share * (at[2] - at[0] + share * (at[0] - at[1] - cubic + share * cubic));
  }
}

template <std::size_t kTaps>
HWY_INLINE FourBytes sample_at(const Canvas& in, double x, double y) {
  // Both are above -1, and a cast is quicker than floor.
  const int left = static_cast<int>(x + 1) - 1;
  const int top = static_cast<int>(y + 1) - 1;
  const auto tap = [](int start, std::size_t number, std::size_t size) {
    return std::clamp<int>(start + number + 1 - kTaps / 2, 0, size - 1);
  };
  std::array<FourLevels, kTaps> rows;
  for (std::size_t down = 0; down < kTaps; ++down) {
    std::array<FourLevels, kTaps> pixels;
    for (std::size_t across = 0; across < kTaps; ++across) {
      const std::int32_t pixel =
          pixel_at(in.row(tap(top, down, in.height)), tap(left, across, in.width));
      pixels[across] =
          __builtin_convertvector(FourInts{pixel, pixel >> 8, pixel >> 16, 0} & 0xFF, FourLevels);
    }
    rows[down] = between(pixels, x - left);
  }
  FourInts levels = __builtin_convertvector(between(rows, y - top), FourInts);
  levels = levels < 0 ? 0 : levels;
  return __builtin_convertvector(levels > 255 ? 255 : levels, FourBytes);
}

template <std::size_t kTaps>
void warp_smoothly(const Canvas in, const double* matrix, std::uint32_t fill, const Canvas out) {
  for (std::size_t row = 0; row < out.height; ++row) {
    for (std::size_t column = 0; column < out.width; ++column) {
      const double x = matrix[0] * (column + 0.5) + matrix[1] * (row + 0.5) + matrix[2];
      const double y = matrix[3] * (column + 0.5) + matrix[4] * (row + 0.5) + matrix[5];
      const bool is_inside = x >= 0 && x < in.width && y >= 0 && y < in.height;
      const std::uint32_t pixel =
          is_inside ? __builtin_bit_cast(std::uint32_t, sample_at<kTaps>(in, x - 0.5, y - 0.5))
                    : fill;
      std::memcpy(out.row(row) + 4 * column, &pixel, 4);
    }
  }
}

void warp_impl(const Canvas& in, const double* matrix, int taps, std::uint32_t fill,
               const Canvas& out) {
  (taps == 1   ? warp_nearest
   : taps == 2 ? warp_smoothly<2>
               : warp_smoothly<4>)(in, matrix, fill, out);
}

void blur_impl(const Canvas& in, std::span<const float> across, std::span<const float> down,
               float* scratch, const Canvas& out) {
  const std::size_t levels = 4 * in.width;
  const std::ptrdiff_t reach = across.size() / 2;
  float* HWY_RESTRICT sums = scratch;
  float* HWY_RESTRICT column_sums = scratch + levels + 4 * reach;
  const std::ptrdiff_t last = in.height - 1;
  for (std::ptrdiff_t y = 0; y <= last; ++y) {
    std::fill_n(column_sums, levels, 0.0F);
    for (std::ptrdiff_t tap = 0; tap < std::ssize(down); ++tap) {
      const std::uint8_t* row =
          in.row(last - std::abs(last - std::abs(y + tap - std::ssize(down) / 2)));
      const float weight = down[tap];
      for (std::size_t at = 0; at < levels; ++at) column_sums[at] += weight * row[at];
    }
    for (std::ptrdiff_t x = 1; x <= reach; ++x) {
      std::copy_n(column_sums + 4 * x, 4, column_sums - 4 * x);
      std::copy_n(column_sums + levels - 4 - 4 * x, 4, column_sums + levels - 4 + 4 * x);
    }
    std::fill_n(sums, levels, 0.5F);
    for (std::ptrdiff_t tap = 0; tap < std::ssize(across); ++tap) {
      const float* shifted = column_sums + 4 * (tap - reach);
      const float weight = across[tap];
      for (std::size_t at = 0; at < levels; ++at) sums[at] += weight * shifted[at];
    }
    std::uint8_t* result = out.row(y);
    for (std::size_t at = 0; at < levels; ++at) result[at] = static_cast<int>(sums[at]);
  }
}

}  // namespace stoker::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stoker::data {

HWY_EXPORT(mean_grey_impl);
int mean_grey(const Canvas& canvas) { return HWY_DYNAMIC_DISPATCH(mean_grey_impl)(canvas); }

HWY_EXPORT(blend_with_level_impl);
void blend_with_level(const Canvas& canvas, int level, float factor) {
  HWY_DYNAMIC_DISPATCH(blend_with_level_impl)(canvas, level, factor);
}

HWY_EXPORT(blend_with_grey_impl);
void blend_with_grey(const Canvas& canvas, float factor) {
  HWY_DYNAMIC_DISPATCH(blend_with_grey_impl)(canvas, factor);
}

HWY_EXPORT(sharpen_impl);
void sharpen(const Canvas& in, float factor, const Canvas& out) {
  HWY_DYNAMIC_DISPATCH(sharpen_impl)(in, factor, out);
}

HWY_EXPORT(mask_and_invert_impl);
void mask_and_invert(const Canvas& canvas, int mask, int threshold) {
  HWY_DYNAMIC_DISPATCH(mask_and_invert_impl)(canvas, mask, threshold);
}

HWY_EXPORT(turn_hue_impl);
void turn_hue(const Canvas& canvas, int turn) { HWY_DYNAMIC_DISPATCH(turn_hue_impl)(canvas, turn); }

HWY_EXPORT(warp_impl);
void warp(const Canvas& in, const double* matrix, int taps, std::uint32_t fill, const Canvas& out) {
  HWY_DYNAMIC_DISPATCH(warp_impl)(in, matrix, taps, fill, out);
}

HWY_EXPORT(blur_impl);
void blur(const Canvas& in, std::span<const float> across, std::span<const float> down,
          float* scratch, const Canvas& out) {
  HWY_DYNAMIC_DISPATCH(blur_impl)(in, across, down, scratch, out);
}

}  // namespace stoker::data
#endif

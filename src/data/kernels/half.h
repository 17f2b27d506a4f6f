#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

// The 16-bit floats, which C++20 lacks.
namespace stoker::data {

struct Half {
  std::uint16_t bits;

  static Half nearest(double number) {
    const int sign = std::signbit(number) ? 0x8000 : 0;
    const double size = std::abs(number);
    if (!(size < 65520)) return {static_cast<std::uint16_t>(sign | (size > 0 ? 0x7C00 : 0x7E00))};
    const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
    const int steps = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
    return {static_cast<std::uint16_t>(sign | (((exponent + 14) << 10) + steps))};
  }

  explicit operator float() const {
    const std::uint32_t size = bits & 0x7FFFU;
    const float finite = size < 0x400 ? static_cast<float>(size) * 0x1p-24F
                                      : std::bit_cast<float>((size << 13) + (112U << 23));
    const float value = size < 0x7C00 ? finite : std::bit_cast<float>(size << 13 | 0x7F800000U);
    return (bits & 0x8000U) != 0 ? -value : value;
  }
};

struct BrainHalf {
  std::uint16_t bits;

  static BrainHalf nearest(double number) {
    const auto wide = std::bit_cast<std::uint32_t>(static_cast<float>(number));
    return {static_cast<std::uint16_t>((wide + 0x7FFF + (wide >> 16 & 1)) >> 16)};
  }

  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

}  // namespace stoker::data

#include "data/kernels/kernels.h"

#include <cmath>
#include <eigen3/Eigen/Core>
#include <type_traits>

#include "data/common/bytes.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/kernels/kernels.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stoker::data::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR

int weighted(int level, int weight) { return (level * weight + (1 << 14)) >> 15; }

void blend_rows_impl(const std::uint8_t* first, std::size_t stride, const std::int16_t* weights,
                     int taps, std::size_t count, std::int16_t* out) {
  for (std::size_t at = 0; at < count; ++at) {
    int sum = 0;
    for (int tap = 0; tap < taps; ++tap)
      sum += weighted(first[tap * stride + at] << kLevelFractionBits, weights[tap]);
    out[at] = HWY_MIN(sum, INT16_MAX);
  }
}

void blend_columns_impl(const std::int16_t* row, const std::int32_t* starts,
                        const std::int16_t* weights, int taps, int fraction_bits,
                        std::size_t pixels, std::uint8_t* out) {
  for (std::size_t at = 0; at < pixels * 4; ++at) {
    int sum = 1 << (fraction_bits - 1);
    for (int tap = 0; tap < taps; ++tap)
      sum += weighted(row[(starts[at / 4] + tap) * 4 + at % 4], weights[(at / 4 * taps + tap) * 4]);
    out[at] = HWY_MAX(HWY_MIN(sum >> fraction_bits, 255), 0);
  }
}

#else

// With kTaps known the loop over taps unrolls; 0 stands for any number.
template <int kTaps>
void blend_rows_by(const std::uint8_t* HWY_RESTRICT first, std::size_t stride,
                   const std::int16_t* HWY_RESTRICT weights, int taps, std::size_t count,
                   std::int16_t* HWY_RESTRICT out) {
  const hn::ScalableTag<std::int16_t> words;
  const hn::Rebind<std::uint8_t, decltype(words)> bytes;
  for (std::size_t at = 0; at < count; at += hn::Lanes(words)) {
    auto sum = hn::Zero(words);
    for (int tap = 0; tap < (kTaps > 0 ? kTaps : taps); ++tap) {
      const auto levels = hn::PromoteTo(words, hn::LoadU(bytes, first + tap * stride + at));
      sum = hn::SaturatedAdd(sum, hn::MulFixedPoint15(hn::ShiftLeft<kLevelFractionBits>(levels),
                                                      hn::Set(words, weights[tap])));
    }
    hn::StoreU(sum, words, out + at);
  }
}

void blend_rows_impl(const std::uint8_t* first, std::size_t stride, const std::int16_t* weights,
                     int taps, std::size_t count, std::int16_t* out) {
  const auto blend = taps == 2   ? blend_rows_by<2>
                     : taps == 3 ? blend_rows_by<3>
                     : taps == 4 ? blend_rows_by<4>
                                 : blend_rows_by<0>;
  blend(first, stride, weights, taps, count, out);
}

template <int kTaps>
void blend_columns_by(const std::int16_t* HWY_RESTRICT row, const std::int32_t* HWY_RESTRICT starts,
                      const std::int16_t* HWY_RESTRICT weights, int any_taps, int fraction_bits,
                      std::size_t pixels, std::uint8_t* HWY_RESTRICT out) {
  const hn::Full128<std::int16_t> pair;  // Two pixels.
  const hn::Rebind<std::uint8_t, decltype(pair)> bytes;
  const auto half = hn::Set(pair, 1 << (fraction_bits - 1));
  const std::size_t levels = 4 * (kTaps > 0 ? kTaps : any_taps);
  for (std::size_t x = 0; x < pixels; x += 2, weights += 2 * levels) {
    const std::int16_t* left = row + 4 * starts[x];
    const std::int16_t* right = row + 4 * starts[x + 1];
    auto a = hn::MulFixedPoint15(hn::LoadU(pair, left), hn::LoadU(pair, weights));
    auto b = hn::MulFixedPoint15(hn::LoadU(pair, right), hn::LoadU(pair, weights + levels));
    for (std::size_t at = 8; at < levels; at += 8) {
      a = hn::SaturatedAdd(
          a, hn::MulFixedPoint15(hn::LoadU(pair, left + at), hn::LoadU(pair, weights + at)));
      b = hn::SaturatedAdd(b, hn::MulFixedPoint15(hn::LoadU(pair, right + at),
                                                  hn::LoadU(pair, weights + levels + at)));
    }
    const auto sum =
        hn::SaturatedAdd(hn::ConcatLowerLower(pair, b, a), hn::ConcatUpperUpper(pair, b, a));
    const auto rounded = hn::ShiftRightSame(hn::SaturatedAdd(sum, half), fraction_bits);
    hn::StoreU(hn::DemoteTo(bytes, rounded), bytes, out + 4 * x);
  }
}

void blend_columns_impl(const std::int16_t* row, const std::int32_t* starts,
                        const std::int16_t* weights, int taps, int fraction_bits,
                        std::size_t pixels, std::uint8_t* out) {
  const auto blend = taps == 2   ? blend_columns_by<2>
                     : taps == 4 ? blend_columns_by<4>
                     : taps == 6 ? blend_columns_by<6>
                                 : blend_columns_by<0>;
  blend(row, starts, weights, taps, fraction_bits, pixels, out);
}

#endif

void stream_lines_impl(const char* in, std::size_t size, char* out) {
  const hn::CappedTag<std::uint32_t, 16> words;
  for (const char* end = in + size; in < end; in += 64, out += 64) {
    prefetch_beyond(in, 64);
    for (std::size_t at = 0; at < 64; at += 4 * hn::Lanes(words)) {
      hn::Stream(hn::LoadU(words, reinterpret_cast<const std::uint32_t*>(in + at)), words,
                 reinterpret_cast<std::uint32_t*>(out + at));
    }
  }
}

// The compiler vectorises the loops from here on by itself.

void split_bytes_impl(const std::uint8_t* HWY_RESTRICT pixels, std::size_t count,
                      std::uint8_t* HWY_RESTRICT out, std::size_t plane) {
  for (int channel = 0; channel < 3; ++channel, out += plane) {
    for (std::size_t x = 0; x < count; ++x)
      out[x] = load<std::uint32_t>(reinterpret_cast<const char*>(pixels) + 4 * x) >> 8 * channel;
  }
}

void split_floats_impl(const std::uint8_t* HWY_RESTRICT pixels, std::size_t count,
                       const float* scales, const float* shifts, float* HWY_RESTRICT out,
                       std::size_t plane) {
  for (int channel = 0; channel < 3; ++channel, out += plane) {
    const float scale = scales[channel];
    const float shift = shifts[channel];
    for (std::size_t x = 0; x < count; ++x) {
      const auto pixel = load<std::int32_t>(reinterpret_cast<const char*>(pixels) + 4 * x);
      out[x] = static_cast<float>(pixel >> 8 * channel & 0xFF) * scale + shift;
    }
  }
}

// Each pixel's fourth level is overwritten by the next one's first.
void pack_bytes_impl(const std::uint8_t* pixels, std::size_t count, std::uint8_t* out) {
  for (std::size_t x = 0; x + 1 < count; ++x) std::memcpy(out + 3 * x, pixels + 4 * x, 4);
  std::memcpy(out + 3 * (count - 1), pixels + 4 * (count - 1), 3);
}

void pack_floats_impl(const std::uint8_t* HWY_RESTRICT pixels, std::size_t count,
                      const float* scales, const float* shifts, float* HWY_RESTRICT out) {
  const std::array<float, 6> map = {scales[0], scales[1], scales[2],
                                    shifts[0], shifts[1], shifts[2]};
  for (std::size_t x = 0; x < count; ++x) {
    const auto pixel = load<std::int32_t>(reinterpret_cast<const char*>(pixels) + 4 * x);
    for (int channel = 0; channel < 3; ++channel)
      out[3 * x + channel] =
          static_cast<float>(pixel >> 8 * channel & 0xFF) * map[channel] + map[3 + channel];
  }
}

// A loop over this is vectorised, and one over Eigen::bfloat16 is not.
float to_float(hwy::bfloat16_t number) { return hwy::F32FromBF16(number); }

template <typename From>
float to_float(From number) {
  return static_cast<float>(number);
}

template <typename From>
void convert_from(const char* HWY_RESTRICT in, std::size_t count, std::size_t channels,
                  float factor, Type to, char* HWY_RESTRICT out) {
  auto* floats = reinterpret_cast<float*>(out);
  if (channels == 1 && to == Type::Float32) {
    for (std::size_t at = 0; at < count; ++at)
      floats[at] = to_float(load<From>(in + at * sizeof(From))) * factor;
    return;
  }
  if constexpr (std::is_same_v<From, std::int16_t> || std::is_same_v<From, float>) {
    if (channels == 2 && to == Type::Float32) {
      for (std::size_t at = 0; at < count; ++at)
        floats[at] = (to_float(load<From>(in + 2 * at * sizeof(From))) +
                      to_float(load<From>(in + (2 * at + 1) * sizeof(From)))) *
                     (factor / 2);
      return;
    }
  }
  if constexpr (std::is_arithmetic_v<From>) {
    for (std::size_t at = 0; at < count; ++at) {
      double sum = 0;
      for (std::size_t channel = 0; channel < channels; ++channel, in += sizeof(From))
        sum += load<From>(in);
      const double mean = sum / channels * factor;
      if (to == Type::Float32) {
        floats[at] = static_cast<float>(mean);
      } else {
        reinterpret_cast<From*>(out)[at] = std::is_integral_v<From> ? std::nearbyint(mean) : mean;
      }
    }
  }
}

void convert_impl(const char* in, Type from, std::size_t count, std::size_t channels, float factor,
                  Type to, char* out) {
  const auto convert = [&] {
    switch (from) {
      case Type::Int8: return convert_from<std::int8_t>;
      case Type::Int16: return convert_from<std::int16_t>;
      case Type::Int32: return convert_from<std::int32_t>;
      case Type::Int64: return convert_from<std::int64_t>;
      case Type::UInt16: return convert_from<std::uint16_t>;
      case Type::UInt32: return convert_from<std::uint32_t>;
      case Type::UInt64: return convert_from<std::uint64_t>;
      case Type::Float16: return convert_from<Eigen::half>;
      case Type::BFloat16: return convert_from<hwy::bfloat16_t>;
      case Type::Float32: return convert_from<float>;
      case Type::Float64: return convert_from<double>;
      default: return convert_from<std::uint8_t>;
    }
  }();
  convert(in, count, channels, factor, to, out);
}

template <std::size_t kWidth>
void transpose_by(const char* HWY_RESTRICT in, std::size_t count, std::size_t any_width,
                  bool to_planes, char* HWY_RESTRICT out) {
  const std::size_t width = kWidth > 0 ? kWidth : any_width;
  if (to_planes) {
    for (std::size_t at = 0; at < count; ++at) {
      for (std::size_t byte = 0; byte < width; ++byte)
        out[byte * count + at] = in[at * width + byte];
    }
  } else {
    for (std::size_t at = 0; at < count; ++at) {
      for (std::size_t byte = 0; byte < width; ++byte)
        out[at * width + byte] = in[byte * count + at];
    }
  }
}

void transpose_impl(const char* in, std::size_t count, std::size_t width, bool to_planes,
                    char* out) {
  const auto transpose = width == 2   ? transpose_by<2>
                         : width == 4 ? transpose_by<4>
                         : width == 8 ? transpose_by<8>
                                      : transpose_by<0>;
  transpose(in, count, width, to_planes, out);
}

}  // namespace stoker::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stoker::data {

HWY_EXPORT(blend_rows_impl);
HWY_EXPORT(blend_columns_impl);
HWY_EXPORT(split_bytes_impl);
HWY_EXPORT(split_floats_impl);
HWY_EXPORT(pack_bytes_impl);
HWY_EXPORT(pack_floats_impl);
HWY_EXPORT(stream_lines_impl);
HWY_EXPORT(convert_impl);
HWY_EXPORT(transpose_impl);

void blend_rows(const std::uint8_t* first, std::size_t stride, const std::int16_t* weights,
                int taps, std::size_t count, std::int16_t* out) {
  HWY_DYNAMIC_DISPATCH(blend_rows_impl)(first, stride, weights, taps, count, out);
}

void blend_columns(const std::int16_t* row, const std::int32_t* starts, const std::int16_t* weights,
                   int taps, int fraction_bits, std::size_t pixels, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(blend_columns_impl)(row, starts, weights, taps, fraction_bits, pixels, out);
}

void split_channels(const std::uint8_t* pixels, std::size_t count, std::uint8_t* out,
                    std::size_t plane) {
  HWY_DYNAMIC_DISPATCH(split_bytes_impl)(pixels, count, out, plane);
}

void split_channels(const std::uint8_t* pixels, std::size_t count, const float* scales,
                    const float* shifts, float* out, std::size_t plane) {
  HWY_DYNAMIC_DISPATCH(split_floats_impl)(pixels, count, scales, shifts, out, plane);
}

void pack_channels(const std::uint8_t* pixels, std::size_t count, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(pack_bytes_impl)(pixels, count, out);
}

void pack_channels(const std::uint8_t* pixels, std::size_t count, const float* scales,
                   const float* shifts, float* out) {
  HWY_DYNAMIC_DISPATCH(pack_floats_impl)(pixels, count, scales, shifts, out);
}

void convert_numbers(const char* in, Type from, std::size_t count, std::size_t channels,
                     float factor, Type to, char* out) {
  HWY_DYNAMIC_DISPATCH(convert_impl)(in, from, count, channels, factor, to, out);
}

void stream_lines(const char* in, std::size_t size, char* out) {
  HWY_DYNAMIC_DISPATCH(stream_lines_impl)(in, size, out);
}

void finish_streaming() { hwy::FlushStream(); }

void shuffle_bytes(const char* in, std::size_t count, std::size_t width, char* out) {
  HWY_DYNAMIC_DISPATCH(transpose_impl)(in, count, width, true, out);
}

void unshuffle_bytes(const char* in, std::size_t count, std::size_t width, char* out) {
  HWY_DYNAMIC_DISPATCH(transpose_impl)(in, count, width, false, out);
}

}  // namespace stoker::data
#endif

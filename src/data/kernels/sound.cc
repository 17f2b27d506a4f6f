#include "data/kernels/sound.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/kernels/sound.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// After Highway itself.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace stoker::data::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats =
    float __attribute__((vector_size(kSoundLanes * sizeof(float)), aligned(4), may_alias));

void filter_by_phase_impl(const Polyphase& filter, const float* in, std::size_t first,
                          std::size_t count, float* out) {
  const hn::CappedTag<float, kSoundLanes> tag;
  const std::size_t taps = filter.taps;
  for (std::size_t at = 0, phase = first % filter.starts.size(); at < count; ++at) {
    const float* samples = in + filter.starts[phase];
    const float* weights = &filter.weights[phase * taps];
    auto sum = hn::Zero(tag);
    for (std::size_t tap = 0; tap < taps; tap += hn::Lanes(tag))
      sum = hn::MulAdd(hn::LoadU(tag, samples + tap), hn::LoadU(tag, weights + tap), sum);
    out[at] = hn::GetLane(hn::SumOfLanes(tag, sum));
    if (++phase < filter.starts.size()) continue;
    phase = 0;
    in += filter.inputs;
  }
}

// Each lane belongs to a frame of its own, so the FFT needs no shuffles, whatever its size.
struct Bins {
  Floats re;
  Floats im;
};

HWY_INLINE Bins operator+(const Bins& a, const Bins& b) { return {a.re + b.re, a.im + b.im}; }
HWY_INLINE Bins operator-(const Bins& a, const Bins& b) { return {a.re - b.re, a.im - b.im}; }
HWY_INLINE Bins operator*(const Bins& a, float factor) { return {a.re * factor, a.im * factor}; }
HWY_INLINE Bins times_minus_i(const Bins& a) { return {a.im, -a.re}; }

HWY_INLINE Bins turned_back(const Bins& a, const Fourier& fourier, std::size_t steps) {
  return a * fourier.cosines[steps] + times_minus_i(a) * fourier.sines[steps];
}

template <std::size_t kRadix>
HWY_INLINE void butterfly(std::array<Bins, kRadix>& at) {
  if constexpr (kRadix == 2) {
    at = {at[0] + at[1], at[0] - at[1]};
  } else if constexpr (kRadix == 4) {
    const Bins even = at[0] + at[2];
    const Bins odd = at[1] + at[3];
    const Bins real = at[0] - at[2];
    const Bins imaginary = times_minus_i(at[1] - at[3]);
    at = {even + odd, real + imaginary, even - odd, real - imaginary};
  } else {
    constexpr float kCos72 = 0.309016994F;
    constexpr float kCos144 = -0.809016994F;
    constexpr float kSin72 = 0.951056516F;
    constexpr float kSin144 = 0.587785252F;
    const Bins outer = at[1] + at[4];
    const Bins inner = at[2] + at[3];
    const Bins outer_odd = times_minus_i(at[1] - at[4]);
    const Bins inner_odd = times_minus_i(at[2] - at[3]);
    const Bins first = at[0] + outer * kCos72 + inner * kCos144;
    const Bins second = at[0] + outer * kCos144 + inner * kCos72;
    const Bins first_odd = outer_odd * kSin72 + inner_odd * kSin144;
    const Bins second_odd = outer_odd * kSin144 - inner_odd * kSin72;
    at = {at[0] + outer + inner, first + first_odd, second + second_odd, second - second_odd,
          first - first_odd};
  }
}

// One pass of Stockham's algorithm, after passes whose radixes multiply to `done`. 0 is any radix.
template <std::size_t kRadix>
void fourier_pass(const Fourier& fourier, std::size_t radix, std::size_t done,
                  const Bins* HWY_RESTRICT in, Bins* HWY_RESTRICT out) {
  const std::size_t turn = fourier.cosines.size();
  const std::size_t apart = fourier.size / radix;
  const std::size_t unit = turn / (done * radix);
  for (std::size_t group = 0; group < apart; group += done) {
    for (std::size_t at = 0; at < done; ++at) {
      const Bins* from = in + group + at;
      Bins* to = out + group * radix + at;
      if constexpr (kRadix > 0) {
        std::array<Bins, kRadix> values;
        values[0] = from[0];
        for (std::size_t part = 1; part < kRadix; ++part)
          values[part] = turned_back(from[part * apart], fourier, part * at * unit);
        butterfly(values);
        for (std::size_t part = 0; part < kRadix; ++part) to[part * done] = values[part];
      } else {
        for (std::size_t bin = 0; bin < radix; ++bin) {
          Bins sum = from[0];
          for (std::size_t part = 1; part < radix; ++part)
            sum = sum +
                  turned_back(from[part * apart], fourier, part * (at + bin * done) * unit % turn);
          to[bin * done] = sum;
        }
      }
    }
  }
}

// An even window's samples go to the real and imaginary parts in turn.
HWY_INLINE void take_frames(const Spectrum& spectrum, const float* in, std::size_t size,
                            Bins* out) {
  const std::size_t window = spectrum.window.size();
  const std::size_t hop = spectrum.hop;
  auto* parts = reinterpret_cast<Floats*>(out);
  for (std::size_t at = 0; at < window; ++at, ++in) {
    const Floats samples = {in[0],       in[hop],     in[2 * hop], in[3 * hop],
                            in[4 * hop], in[5 * hop], in[6 * hop], in[7 * hop]};
    *parts++ = samples * spectrum.window[at];
    if (size == window) *parts++ = Floats{};
  }
}

// Of the bins up to half of the sample rate.
HWY_INLINE void squared_magnitudes(const Fourier& fourier, const Bins* bins, Floats* out) {
  const std::size_t size = fourier.size;
  for (std::size_t at = 0; at <= fourier.cosines.size() / 2; ++at) {
    Bins bin = bins[at == size ? 0 : at];
    if (size < fourier.cosines.size()) {
      const Bins& mirror = bins[at == 0 ? 0 : size - at];
      const Bins conjugate = {mirror.re, -mirror.im};
      bin = (bin + conjugate + turned_back(times_minus_i(bin - conjugate), fourier, at)) * 0.5F;
    }
    out[at] = bin.re * bin.re + bin.im * bin.im;
  }
}

void mel_frames_impl(const Spectrum& spectrum, const Fourier& fourier, const float* in,
                     std::size_t frames, float* scratch, float* out) {
  auto* bins = reinterpret_cast<Bins*>(scratch);
  Bins* spare = bins + fourier.size + 1;
  for (std::size_t frame = 0; frame < frames; frame += kSoundLanes) {
    take_frames(spectrum, in + frame * spectrum.hop, fourier.size, bins);
    std::size_t done = 1;
    for (const std::size_t radix : fourier.radixes) {
      (radix == 4   ? fourier_pass<4>
       : radix == 2 ? fourier_pass<2>
       : radix == 5 ? fourier_pass<5>
                    : fourier_pass<0>)(fourier, radix, done, bins, spare);
      std::swap(bins, spare);
      done *= radix;
    }
    auto* powers = reinterpret_cast<Floats*>(spare);
    squared_magnitudes(fourier, bins, powers);
    const std::span values(reinterpret_cast<float*>(spare),
                           (spectrum.window.size() / 2 + 1) * kSoundLanes);
    if (spectrum.power == 1) {
      for (float& value : values) value = std::sqrt(value);
    } else if (spectrum.power != 2) {
      for (float& value : values) value = std::pow(value, static_cast<float>(spectrum.power / 2));
    }
    float* row = out + frame;
    for (const MelBand& band : spectrum.bands) {
      Floats sum = {};
      for (std::size_t at = 0; at < band.weights.size(); ++at)
        sum += powers[band.first + at] * band.weights[at];
      if (frame + kSoundLanes <= frames) {
        *reinterpret_cast<Floats*>(row) = sum;
      } else {
        std::memcpy(row, &sum, (frames - frame) * sizeof(float));
      }
      row += frames;
    }
  }
}

void to_decibels_impl(float* values, std::size_t count, float multiplier) {
  const hn::CappedTag<float, kSoundLanes> tag;
  for (std::size_t at = 0; at < count; at += hn::Lanes(tag)) {
    const auto power = hn::LoadU(tag, values + at);
    const auto decibels =
        hn::Mul(hn::Log10(tag, hn::Max(power, hn::Set(tag, 1e-10F))), hn::Set(tag, multiplier));
    hn::StoreU(hn::IfThenElse(hn::IsFinite(power), decibels, power), tag, values + at);
  }
}

}  // namespace stoker::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stoker::data {

HWY_EXPORT(filter_by_phase_impl);
void filter_by_phase(const Polyphase& filter, const float* in, std::size_t first, std::size_t count,
                     float* out) {
  HWY_DYNAMIC_DISPATCH(filter_by_phase_impl)(filter, in, first, count, out);
}

HWY_EXPORT(mel_frames_impl);
void mel_frames(const Spectrum& spectrum, const Fourier& fourier, const float* in,
                std::size_t frames, float* scratch, float* out) {
  HWY_DYNAMIC_DISPATCH(mel_frames_impl)(spectrum, fourier, in, frames, scratch, out);
}

HWY_EXPORT(to_decibels_impl);
void to_decibels(float* values, std::size_t count, float multiplier) {
  HWY_DYNAMIC_DISPATCH(to_decibels_impl)(values, count, multiplier);
}

}  // namespace stoker::data
#endif

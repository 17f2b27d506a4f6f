#include "data/transforms/sound_filters.h"

#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "data/common/bytes.h"
#include "data/common/fail.h"

namespace stoker::data {
namespace {

template <typename Key, typename Made>
const Made& remembered(const Key& key, Made (*make)(const Key&)) {
  constexpr std::size_t kMostKept = 16;
  thread_local std::map<Key, Made> made;
  if (const auto known = made.find(key); known != made.end()) return known->second;
  if (made.size() == kMostKept) made.clear();
  return made.emplace(key, make(key)).first->second;
}

Polyphase make_polyphase(const Transform::Resampling& resampling) {
  constexpr double kMostWeights = 1 << 24;
  const int common = std::gcd(resampling.from, resampling.to);
  const int inputs = resampling.from / common;
  const int phases = resampling.to / common;
  const double cutoff = std::min(inputs, phases) * resampling.rolloff / inputs;
  const double reach = resampling.zero_crossings / cutoff;
  if (phases * (2 * reach + kSoundLanes) > kMostWeights)
    fail("from {} to {} Hz, the filter would pass the limit of {} weights", resampling.from,
         resampling.to, kMostWeights);
  Polyphase filter{std::size_t{1} * inputs,
                   divide_up(static_cast<std::size_t>(2 * reach) + 1, kSoundLanes) * kSoundLanes};
  for (int phase = 0; phase < phases; ++phase) {
    const double centre = 1.0 * phase * inputs / phases;
    filter.starts.push_back(static_cast<std::int32_t>(std::ceil(centre - reach)));
    for (std::size_t tap = 0; tap < filter.taps; ++tap) {
      const double distance = filter.starts.back() + 1.0 * tap - centre;
      const double share = std::min(std::abs(distance / reach), 1.0);
      const double window =
          resampling.beta < 0
              ? std::pow(std::cos(share * std::numbers::pi / 2), 2)
              : std::cyl_bessel_i(0, resampling.beta * std::sqrt(1 - share * share)) /
                    std::cyl_bessel_i(0, resampling.beta);
      const double angle = distance * cutoff * std::numbers::pi;
      filter.weights.push_back(
          share == 1 ? 0 : cutoff * window * (angle == 0 ? 1 : std::sin(angle) / angle));
    }
  }
  return filter;
}

Fourier make_fourier(const std::size_t& window) {
  Fourier fourier{window % 2 == 0 ? window / 2 : window};
  std::size_t rest = fourier.size;
  for (; rest % 4 == 0; rest /= 4) fourier.radixes.push_back(4);
  for (std::size_t radix = 2; rest > 1; ++radix) {
    for (; rest % radix == 0; rest /= radix) fourier.radixes.push_back(radix);
  }
  for (std::size_t step = 0; step < window; ++step) {
    fourier.cosines.push_back(std::cos(2 * std::numbers::pi * step / window));
    fourier.sines.push_back(std::sin(2 * std::numbers::pi * step / window));
  }
  return fourier;
}

}  // namespace

const Polyphase& resampling_filter(Transform::Resampling resampling) {
  return remembered(resampling, make_polyphase);
}

const Fourier& fourier_for(std::size_t window) { return remembered(window, make_fourier); }

}  // namespace stoker::data

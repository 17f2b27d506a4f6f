#include <cmath>
#include <numeric>

#include "data/common/fail.h"
#include "data/transforms/signal.h"

namespace stoker::data {
namespace {

std::uint32_t& length_in_time(const SignalShape& signal) {
  return signal.shape.sizes[signal.is_time_first ? 0 : signal.shape.rank - 1];
}

void require_room(double floats) {
  if (floats * sizeof(float) > kLargestValue)
    fail("would be transformed past the limit of {} bytes", kLargestValue);
}

SignalStep plan_resampling(const Transform& transform, const SignalShape& signal) {
  const auto [given, to] =
      std::pair<std::uint32_t, std::uint32_t>(transform.resampling.from, transform.resampling.to);
  const std::uint32_t from = signal.sample_rate != 0 ? signal.sample_rate : given;
  if (from == 0) fail("is an array, which has no sample rate; give Resample orig_freq=");
  if (given != 0 && given != from)
    fail("is at {} Hz, not at orig_freq={}; leave that out", from, given);
  if (from > INT32_MAX) fail("has the sample rate {}", from);
  std::uint32_t& length = length_in_time(signal);
  require_room(1.0 * signal.shape.elements() * to / from);
  // In single precision, as torchaudio has it.
  if (from != to) length = std::ceil(static_cast<float>(1.0 * length * to / from));
  signal.sample_rate = to;
  return {&transform, 0, length, from};
}

SignalStep plan_spectrogram(const Transform& transform, const SignalShape& signal) {
  const Spectrum& spectrum = transform.spectrum;
  if (signal.sample_rate != 0 && std::cmp_not_equal(signal.sample_rate, spectrum.rate))
    fail("is at {0} Hz, and MelSpectrogram expects {1}; put Resample({1}) before it",
         signal.sample_rate, spectrum.rate);
  const std::size_t window = spectrum.window.size();
  const std::size_t length = length_in_time(signal) + std::size_t{2} * spectrum.pad;
  const std::size_t margin = spectrum.is_centred ? window / 2 : 0;
  if (length + 2 * margin < window || (spectrum.reflects && length <= margin))
    fail("has {} samples, too few for n_fft={}", length_in_time(signal), window);
  const std::size_t frames = 1 + (length + 2 * margin - window) / spectrum.hop;
  Shape result;
  for (int axis = 1; axis < signal.shape.rank; ++axis)
    result.append(signal.shape.sizes[signal.is_time_first ? axis : axis - 1]);
  require_room(1.0 * result.elements() * spectrum.bands.size() * frames);
  result.append(spectrum.bands.size());
  result.append(frames);
  signal.shape = result;
  return {&transform, 0, frames};
}

SignalStep plan_mask(const Transform& transform, Random random, const SignalShape& signal) {
  if (signal.is_time_first || signal.shape.rank < 2)
    fail("is no spectrogram; put MelSpectrogram before {}", transform.name);
  const double size =
      signal.shape.sizes[signal.shape.rank - (transform.op == Transform::Op::TimeMasking ? 1 : 2)];
  double longest = transform.longest_mask;
  if (transform.probability < 1)
    longest = std::min(longest, std::floor(size * transform.probability));
  const double length = random.between(0, longest);
  // A mask that is longer than the axis starts before it.
  const double start = std::trunc(random.between(0, size - length));
  const double first = std::max(start, 0.0);
  return {&transform, static_cast<std::size_t>(first),
          static_cast<std::size_t>(std::clamp(start + std::floor(length), first, size) - first)};
}

}  // namespace

void plan_signal_step(const Transform& transform, Random random, const SignalShape& signal,
                      std::vector<SignalStep>& steps) {
  if (signal.shape.rank == 0) fail("is a single number, which {} does not suit", transform.name);
  switch (transform.op) {
    case Transform::Op::Resample: return steps.push_back(plan_resampling(transform, signal));
    case Transform::Op::MelSpectrogram: return steps.push_back(plan_spectrogram(transform, signal));
    case Transform::Op::AmplitudeToDB: return steps.push_back({&transform});
    default: return steps.push_back(plan_mask(transform, random, signal));
  }
}

}  // namespace stoker::data

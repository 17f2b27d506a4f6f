#include "data/transforms/signal.h"

#include <algorithm>

#include "data/transforms/sound_filters.h"

namespace stoker::data {
namespace {

// Samples `first` and following of a row, with silence where it has none.
void copy_with_silence(const float* row, std::ptrdiff_t length, std::ptrdiff_t first,
                       std::ptrdiff_t count, float* out) {
  const std::ptrdiff_t before = std::clamp<std::ptrdiff_t>(-first, 0, count);
  const std::ptrdiff_t inside =
      std::clamp<std::ptrdiff_t>(length - first - before, 0, count - before);
  std::fill_n(out, before, 0.0F);
  if (inside > 0) std::copy_n(row + first + before, inside, out + before);
  std::fill(out + before + inside, out + count, 0.0F);
}

Signal cropped(const Signal& in, std::size_t start, std::size_t length) {
  for (std::size_t row = 0; row < in.rows; ++row)
    std::memmove(in.data + row * length, in.data + row * in.length + start, length * sizeof(float));
  return {in.data, in.rows, length, in.bands};
}

// Only the stretch that `wanted` names.
Signal resampled(const Signal& in, const SignalStep& step, const SignalStep& wanted, Arena& arena) {
  Transform::Resampling resampling = step.transform->resampling;
  resampling.from = step.from_rate;
  if (resampling.from == resampling.to) return cropped(in, wanted.start, wanted.length);
  const Polyphase& filter = resampling_filter(resampling);
  const std::size_t phases = filter.starts.size();
  const std::size_t first_period = wanted.start / phases;
  const std::size_t periods = divide_up(wanted.start + wanted.length, phases) - first_period;
  const std::size_t margin = filter.taps;
  const std::size_t count = periods * filter.inputs + 2 * margin;
  float* padded = take_floats(count, arena);
  const Signal out{take_floats(in.rows * wanted.length, arena), in.rows, wanted.length, in.bands};
  for (std::size_t row = 0; row < in.rows; ++row) {
    copy_with_silence(in.data + row * in.length, in.length, first_period * filter.inputs - margin,
                      count, padded);
    filter_by_phase(filter, padded + margin, wanted.start, wanted.length,
                    out.data + row * out.length);
  }
  return out;
}

Signal mel_spectrogram(const Signal& in, const SignalStep& step, Arena& arena) {
  const Spectrum& spectrum = step.transform->spectrum;
  const Fourier& fourier = fourier_for(spectrum.window.size());
  const std::ptrdiff_t margin = spectrum.is_centred ? spectrum.window.size() / 2 : 0;
  const std::size_t length = in.length + std::size_t{2} * spectrum.pad;
  const std::size_t count = length + 2 * margin + kSoundLanes * spectrum.hop;
  float* padded = take_floats(count, arena);
  float* scratch = take_floats(fourier.scratch_floats(), arena);
  const std::size_t bands = spectrum.bands.size();
  const Signal out{take_floats(in.rows * bands * step.length, arena), in.rows * bands, step.length,
                   bands};
  for (std::size_t row = 0; row < in.rows; ++row) {
    copy_with_silence(in.data + row * in.length, in.length, -margin - spectrum.pad, count, padded);
    float* first = padded + margin;
    float* last = first + length - 1;
    for (std::ptrdiff_t at = 1; at <= margin && spectrum.reflects; ++at)
      std::tie(first[-at], last[at]) = std::pair(first[at], last[-at]);
    mel_frames(spectrum, fourier, padded, out.length, scratch, out.data + row * bands * out.length);
  }
  return out;
}

void in_decibels(const Signal& signal, const Transform& transform) {
  const std::span values(signal.data, signal.rows * signal.length);
  to_decibels(values.data(), values.size(), transform.factor);
  if (transform.top_db < 0 || values.empty()) return;
  const float floor = *std::ranges::max_element(values) - transform.top_db;
  for (float& value : values) value = std::max(value, floor);
}

void mask(const Signal& signal, const SignalStep& step) {
  for (std::size_t row = 0; row < signal.rows; ++row) {
    float* values = signal.data + row * signal.length;
    if (step.transform->op == Transform::Op::TimeMasking) {
      std::fill_n(values + step.start, step.length, 0.0F);
    } else if (row % signal.bands - step.start < step.length) {
      std::fill_n(values, signal.length, 0.0F);
    }
  }
}

}  // namespace

// On a cache line, and with room for a last whole vector.
float* take_floats(std::size_t count, Arena& arena) {
  char* start = arena.take(count * sizeof(float) + 2 * Arena::kSlack);
  return reinterpret_cast<float*>(start + -reinterpret_cast<std::uintptr_t>(start) % Arena::kSlack);
}

Signal run_signal_steps(Signal signal, std::span<const SignalStep> steps, Arena& arena) {
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    switch (step->transform->op) {
      case Transform::Op::Resample: {
        const auto resampling = step;
        if (step + 1 != steps.end() && step[1].transform->is_geometric()) ++step;
        signal = resampled(signal, *resampling, *step, arena);
        break;
      }
      case Transform::Op::MelSpectrogram: signal = mel_spectrogram(signal, *step, arena); break;
      case Transform::Op::AmplitudeToDB: in_decibels(signal, *step->transform); break;
      case Transform::Op::TimeMasking:
      case Transform::Op::FrequencyMasking: mask(signal, *step); break;
      default: signal = cropped(signal, step->start, step->length);
    }
  }
  return signal;
}

float* transposed(float* values, std::size_t rows, std::size_t columns, Arena& arena) {
  if (rows == 1 || columns == 1) return values;
  float* out = take_floats(rows * columns, arena);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column)
      out[column * rows + row] = values[row * columns + column];
  }
  return out;
}

}  // namespace stoker::data

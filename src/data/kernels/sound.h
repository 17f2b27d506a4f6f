#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace stoker::data {

// The inner loops of transforms on audio. They work on this many floats at once.
constexpr std::size_t kSoundLanes = 8;

// For each `inputs` samples, a filter gives one output in each phase.
struct Polyphase {
  std::size_t inputs = 0;
  std::size_t taps = 0;              // A multiple of kSoundLanes.
  std::vector<std::int32_t> starts;  // Of each phase's taps, counted from its period's first input.
  std::vector<float> weights;
};

// Outputs `first` and following. `in` is the input that `first`'s period starts at.
void filter_by_phase(const Polyphase& filter, const float* in, std::size_t first, std::size_t count,
                     float* out);

// A triangle of a mel filter bank: its weights, for the frequency bins from `first` on.
struct MelBand {
  int first = 0;
  std::vector<float> weights;
};

struct Spectrum {
  int rate = 0;
  int hop = 0;
  int pad = 0;
  bool is_centred = false;
  bool reflects = false;
  double power = 2;
  std::vector<float> window;  // As long as the FFT.
  std::vector<MelBand> bands;
};

// A complex FFT of `size`, which is half of the window where that is even.
struct Fourier {
  std::size_t size = 0;
  std::vector<std::size_t> radixes;
  std::vector<float> cosines;  // Of one turn in as many steps as the window is long.
  std::vector<float> sines;

  std::size_t scratch_floats() const { return 4 * (size + 1) * kSoundLanes; }
};

// Writes a row of `frames` for each band. `in` must last for a whole number of kSoundLanes frames.
void mel_frames(const Spectrum& spectrum, const Fourier& fourier, const float* in,
                std::size_t frames, float* scratch, float* out);

// `multiplier` times the logarithm. It works on up to Arena::kSlack bytes past the end.
void to_decibels(float* values, std::size_t count, float multiplier);

}  // namespace stoker::data

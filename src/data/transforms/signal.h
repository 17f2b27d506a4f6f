#pragma once

#include <span>

#include "data/common/bytes.h"
#include "data/common/random.h"
#include "data/formats/value.h"
#include "data/transforms/transform.h"

namespace stoker::data {

// A transform of audio or of a spectrogram, with its random draws made.
struct SignalStep {
  const Transform* transform;
  std::size_t start = 0;   // Of a crop or a mask.
  std::size_t length = 0;  // Of the result in time, or of a mask.
  std::uint32_t from_rate = 0;
};

// What the steps so far leave. Time is the last axis, but the first in audio as it is stored.
struct SignalShape {
  Shape& shape;
  std::uint32_t& sample_rate;
  bool is_time_first;
};

// Draws as torchaudio's transform of that name does. Throws if it does not suit the signal.
void plan_signal_step(const Transform& transform, Random random, const SignalShape& signal,
                      std::vector<SignalStep>& steps);

// Rows of floats in time. Each channel of a spectrogram has `bands` of them.
struct Signal {
  float* data;
  std::size_t rows;
  std::size_t length;
  std::size_t bands = 1;
};

float* take_floats(std::size_t count, Arena& arena);

// It may change the input.
Signal run_signal_steps(Signal signal, std::span<const SignalStep> steps, Arena& arena);

// Of a matrix with `rows` rows.
float* transposed(float* values, std::size_t rows, std::size_t columns, Arena& arena);

}  // namespace stoker::data

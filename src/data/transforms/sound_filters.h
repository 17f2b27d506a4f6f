#pragma once

#include "data/kernels/sound.h"

namespace stoker::data {

// Each thread keeps the last few that it has made. A result lasts until that thread's next call.

// torchaudio's windowed sinc, without the taps that are zero.
const Polyphase& resampling_filter(Transform::Resampling resampling);

const Fourier& fourier_for(std::size_t window);

}  // namespace stoker::data

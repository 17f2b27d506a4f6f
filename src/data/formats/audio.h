#pragma once

#include <string_view>

#include "data/common/bytes.h"
#include "data/formats/value.h"

namespace stoker::data {

struct Audio {
  Value value;
  // A WAV file with fewer frames than its header promises. Like libsndfile, we read what is there.
  bool ends_early = false;
};

// Samples of up to 16 bits become int16, and wider integers int32, at full scale.
Audio read_audio(std::string_view file, Arena& arena);

}  // namespace stoker::data

#pragma once

#include <cmath>
#include <string_view>

#include "data/common/bytes.h"
#include "data/common/files.h"
#include "data/formats/value.h"

namespace stoker::data {

struct AudioLength {
  std::int64_t frames = 0;
  int sample_rate = 0;
};

// A stretch of a recording.
struct Segment {
  static constexpr double kInFrames = 0;

  double start = 0;
  double end = INFINITY;
  double units_per_second = kInFrames;
  // The end came from a duration, and equal durations must give equal numbers of frames.
  bool keeps_length = false;

  double frames_per_unit(const AudioLength& audio) const;
  // Times are written rounded, so one may pass the end by a little.
  bool fits(const AudioLength& audio) const;
};

// Samples of up to 16 bits become int16, and wider integers int32, at full scale.
Value read_audio(std::string_view file, Arena& arena);
// Reads no more of the file than it must.
Value read_audio(const InputFile& file, const Segment& segment, Arena& arena);
AudioLength measure_audio(const InputFile& file);

}  // namespace stoker::data

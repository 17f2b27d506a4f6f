#pragma once

#include "model/evidence/bucket.h"
#include "model/evidence/events.h"
#include "model/evidence/usage.h"

namespace stoker::model {

// About a minute of a trainer's life. A recording keeps these when it drops the events themselves.
struct PaceSummary {
  static constexpr const char* kTopic = "pace";

  Interval time;
  std::int64_t batches = 0;  // For training.
  std::int64_t backward_passes = 0;
  std::int64_t updates = 0;
  std::map<Bucket, Nanos> spent;
  std::optional<Nanos> first_update;
  Reading held_bytes;  // At its end.
  Reading workers_bytes;

  void add(const Span& span);
  bool is_empty() const { return batches + backward_passes + updates == 0; }

  Note to_note() const;
  static PaceSummary from(const Note& note);
};

}  // namespace stoker::model

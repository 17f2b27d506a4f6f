#pragma once

#include "ledger/facts.h"

namespace stoker::ledger {

// The time before the first step, with what that step took beyond a usual one, but for compiling.
struct StartUp {
  struct Line {
    const model::Frame* user = nullptr;
    double seconds = 0;
    model::Stack stack;  // Its most frequent.
  };

  double seconds = 0;
  double import_seconds = 0;
  double seconds_before_python = 0;
  std::vector<Line> lines;  // The costliest first, without imports.
};

// Nothing if the recording lacks the beginning.
std::optional<StartUp> start_up_of(const Facts& facts);

// They add up to the run's length. Empty for a trace or an attached job.
model::RunSeconds seconds_by_part(const Facts& facts);

// Some steps in a row, and their means.
struct Stretch {
  Interval time;
  double steps = 0;
  double step_ms = 0;
  model::Buckets ms;
};

// What the hook timed is in its buckets, and the rest is unexplained.
Stretch stretch_of(const model::PaceSummary& pace, double steps);
// One for each of the course's summaries.
std::vector<Stretch> summarised_stretches(const Facts& facts);

// A job that was stopped early would have taken at least an epoch's.
double steps_in_whole_run(const Facts& facts);
std::optional<double> steps_per_epoch(const Facts& facts);

}  // namespace stoker::ledger

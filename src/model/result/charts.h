#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/intervals.h"
#include "model/evidence/bucket.h"
#include "model/evidence/stacks.h"

// The detail that the HTML report and the exports draw. Times in seconds count from the start of
// the steady state.
namespace stoker::model {

// One step, or the mean of several in a long run.
struct StepBin {
  double start_s = 0;
  double end_s = 0;
  int first_step = 0;
  int steps = 0;
  Buckets ms;
};

struct Series {
  std::string panel;  // Series of one panel share an axis.
  std::string name;
  std::string unit;
  std::optional<double> limit;
  std::vector<std::pair<double, double>> points;
};

struct WeighedStack {
  std::vector<std::string> frames;  // Outermost first.
  double ms = 0;                    // Per step.
};

struct Profile {
  std::string name;
  std::vector<WeighedStack> stacks;
};

struct LineCost {
  Location where;
  std::optional<Bucket> bucket;  // Absent for loading in workers.
  double ms = 0;
  std::optional<double> exposed_ms;
};

struct Slice {
  Interval time;
  std::string name;
};

// Slices that nest or lie apart.
struct Track {
  std::string process;
  std::string name;
  std::vector<Slice> slices;
};

// A rank's own time in each step, or in each few, without its wait for the others.
struct RankRow {
  int rank = 0;
  int steps_per_value = 1;
  std::vector<double> ms;
};

// From launch to end. Its times count from the launch.
struct RunChart {
  enum class Event { FirstStep, SteadyState, Slowdown, StepGrowth, MemoryGrowth };
  struct Mark {
    double at_s = 0;
    Event event;
  };

  double length_s = 0;
  double start_unix_s = 0;
  std::vector<StepBin> steps;
  std::vector<Series> memory;
  std::vector<std::pair<double, double>> pauses;
  std::vector<Mark> marks;
};

struct Charts {
  std::vector<StepBin> steps;
  std::vector<Series> series;
  std::vector<Profile> profiles;
  std::vector<LineCost> lines;
  std::vector<Track> tracks;
  std::vector<RankRow> heat_map;
  RunChart run;
};

}  // namespace stoker::model

#pragma once

#include <vector>

#include "model/result/diagnosis.h"

// How fast a run went, and how sure a difference between runs is.
namespace stoker::tune {

struct Pace {
  double steps_per_s = 0;
  std::optional<double> samples_per_s;
  // The standard deviation of the logarithm of its speed, as far as one run can show that.
  double unevenness = 0;
  std::optional<double> tokens_per_s;
};

// The diagnosis must have steps.
Pace pace_of(const model::Diagnosis& diagnosis);

// Two runs that were made one after the other.
struct Pair {
  Pace before;
  Pace after;
};

enum class Confidence {
  OneLook,    // 95%.
  EveryLook,  // 99.7%, since looking again after each pair gives chance more tries.
};

// In tokens per second if the samples differ in length, else in samples or, failing those, steps.
// A run is one observation: its steps
// share whatever state the machine was in.
model::Speedup measured_speedup(const std::vector<Pair>& pairs, Confidence confidence);

inline bool clears_the_noise(const model::Speedup& speedup) {
  return speedup.low > 1 || speedup.high < 1;
}

// Whether more pairs would tell little more: the difference is certain, or certainly small.
bool is_settled(const std::vector<Pair>& pairs);

constexpr std::size_t kMostPairs = 16;

}  // namespace stoker::tune

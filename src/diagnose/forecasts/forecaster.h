#pragma once

#include <array>

#include "diagnose/forecasts/change.h"

namespace stoker::diagnose::forecasts {

class Forecaster {
 public:
  explicit Forecaster(const Training& training);

  const Replay& replay() const { return replay_; }
  const Training& training() const { return replay_.training; }
  // The simulated step over the recorded one, less 1.
  double error() const { return error_; }
  // Why the replay cannot be trusted; empty if it can.
  std::string fault() const;

  double expected_speedup(const Change& change) const;
  model::Speedup speedup(Change change) const;
  // What the step would wait for most, after the change.
  std::string next_limit(const Change& change) const;

 private:
  double speedup_with(const Change& change, Luck luck) const;

  Replay replay_;
  std::array<double, 3> step_ms_{};  // Unchanged, by luck.
  double error_ = 0;
};

}  // namespace stoker::diagnose::forecasts

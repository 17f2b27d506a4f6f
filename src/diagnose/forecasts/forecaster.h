#pragma once

#include <array>

#include "diagnose/forecasts/change.h"
#include "forecast/simulation.h"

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
  struct Spell {
    double cpu_slowdown = 1;
    forecast::Outcome unchanged;
  };

  const forecast::Outcome& unchanged(Luck luck) const { return unchanged_[static_cast<int>(luck)]; }
  forecast::Outcome outcome_of(const Change& change, Luck luck) const;
  double speedup_with(const Change& change, Luck luck) const;
  double speedup_in(const Spell& spell, Change change) const;

  Replay replay_;
  std::array<forecast::Outcome, 3> unchanged_;
  double error_ = 0;
  Spell slow_spell_;
  Spell fast_spell_;
};

}  // namespace stoker::diagnose::forecasts

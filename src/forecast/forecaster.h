#pragma once

#include <array>

#include "forecast/change.h"
#include "forecast/simulation.h"

namespace stoker::forecast {

class Forecaster {
 public:
  Forecaster(const Facts& facts, const std::vector<const Facts*>& peers);

  const Replay& replay() const { return replay_; }
  const Facts& facts() const { return replay_.facts; }
  // The simulated step over the recorded one, less 1.
  double error() const { return error_; }
  // Why the replay cannot be trusted, if it cannot.
  std::optional<model::Observation<model::Notice>> obstacle() const;

  double expected_speedup(const Change& change) const { return speedup_in(Expected, change); }
  model::Speedup speedup(Change change) const;
  model::Limit next_limit(const Change& change) const;

 private:
  double speedup_in(Case which, const Change& change) const;

  Replay replay_;
  std::array<double, 3> unchanged_ms_;        // By case.
  std::map<double, double> at_other_speeds_;  // The same, by the CPU's slowdown.
  double error_ = 0;
};

// For a step in which ranks wait `wait_ms` for a late one, if that were to come in time.
model::Speedup speedup_without_wait(double step_ms, double wait_ms);

}  // namespace stoker::forecast

#pragma once

#include <functional>

#include "tune/trials.h"

namespace stoker::tune {

struct Candidate {
  Settings settings;
  std::optional<model::Speedup> forecast;
  std::vector<Pair> pairs;  // Each with the nearest trial of the baseline.
  std::string rejection;    // If it failed, or the hook refused it.
  model::Diagnosis diagnosis;

  model::Speedup speedup() const { return measured_speedup(pairs, Confidence::OneLook); }
};

struct Search {
  model::Diagnosis baseline;
  std::vector<Candidate> candidates;
  std::optional<std::size_t> winner;
  bool ran_out_of_time = false;
  bool was_denied_a_write = false;
};

// Runs one trial of the job, or gives nothing if the budget is spent.
using RunTrial = std::function<std::optional<Trial>(const Settings&)>;

// Throws Error if the job cannot be measured as it is.
Search search_settings(const RunTrial& run_trial, bool keeps_results);

}  // namespace stoker::tune

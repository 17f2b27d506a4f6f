#pragma once

#include <array>

#include "tune/trials.h"

namespace stoker::tune {

struct CompareOptions {
  std::array<std::string, 2> sides;  // Paths, or shell commands if `run` is set.
  bool run = false;
  Settings settings;  // For B.
  TrialOptions trials;
  std::optional<double> fail_if_slower_percent;
  bool json = false;
};

// `stoker compare`. Returns the exit status.
int compare(const CompareOptions& options);

}  // namespace stoker::tune

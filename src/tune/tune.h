#pragma once

#include "tune/trials.h"

namespace stoker::tune {

struct TuneOptions {
  std::vector<std::string> command;
  TrialOptions trials;
  std::string out = "stoker.toml";
  bool keep_results = false;
  bool json = false;
};

// `stoker tune`. Returns the exit status.
int tune(const TuneOptions& options);

}  // namespace stoker::tune

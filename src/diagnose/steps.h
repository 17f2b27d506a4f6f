#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/frameworks/framework.h"
#include "diagnose/passes.h"
#include "model/run.h"

namespace stoker::diagnose {

// A step is one repetition of the training loop that ends in an update. Accumulated batches,
// several optimizers on one batch and a skipped update each count once.
struct Steps {
  int thread = 0;
  std::string source;  // "optimizer", "batch" or "backward".
  bool learns = false;
  Nanos first_start = 0;
  std::vector<Nanos> ends;
  std::optional<int> main_loader;
  std::vector<Pass> passes;
  IntervalSet evaluation;
  frameworks::Framework framework;

  int step_at(Nanos time) const;
};

// The result points into `process`.
Steps find_steps(const model::Process& process);

}  // namespace stoker::diagnose

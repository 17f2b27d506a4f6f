#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/result/diagnosis.h"
#include "timeline/passes.h"

namespace stoker::timeline {

// A step is one repetition of the training loop that ends in an update. Accumulated batches,
// several optimizers on one batch and a skipped update each count once.
struct Steps {
  int thread = 0;
  model::StepSource source = model::StepSource::Optimizer;
  bool learns = false;
  Nanos first_start = 0;
  std::vector<Nanos> ends;
  std::optional<int> main_loader;
  std::vector<Pass> passes;
  IntervalSet evaluation;

  int step_at(Nanos time) const;
};

// The result points into `spans`.
Steps find_steps(std::span<const model::Span> spans, int main_thread);

}  // namespace stoker::timeline

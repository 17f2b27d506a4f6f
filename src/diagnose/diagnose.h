#pragma once

#include <vector>
#include <functional>

#include "diagnose/options.h"
#include "model/diagnosis.h"

namespace stoker::diagnose {

using RunVisitor = std::function<void(const model::Run&)>;

// The recordings of one job, of which there is at least one. Each is read when it is needed.
struct Recordings {
  std::size_t count = 0;
  std::function<void(std::size_t, const RunVisitor&)> visit;
};

model::Diagnosis diagnose(const Recordings& recordings, const Options& options = {});
model::Diagnosis diagnose(const std::vector<model::Run>& runs, const Options& options = {});

// How much steady state the run holds so far; none until a trace that was asked for is taken.
Nanos steady_time(const model::Run& run);

}  // namespace stoker::diagnose

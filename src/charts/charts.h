#pragma once

#include "ledger/whole_run.h"
#include "model/evidence/run.h"
#include "model/evidence/trace.h"

namespace stoker::charts {

// The detail that the page and the exports draw.

using ledger::Facts;

std::vector<model::StepBin> draw_steps(const Facts& facts);
// The same, of the steady state, as stretches.
std::vector<ledger::Stretch> steady_stretches(const Facts& facts);
model::RunChart draw_run(const Facts& facts);
// At most a few hundred points, each the mean of its neighbours.
std::vector<std::pair<double, double>> thinned(
    const std::vector<std::pair<double, double>>& points);
std::vector<model::Series> draw_device(const Facts& facts);
std::vector<model::Series> draw_load(const Facts& facts, const model::Run& run);
std::vector<model::Profile> draw_profiles(const Facts& facts);
std::vector<model::LineCost> draw_lines(const Facts& facts);
// `process` names the rank in the timeline.
std::vector<model::Track> draw_tracks(const Facts& facts, const std::string& process);

void add_device_tracks(const model::Trace& trace, const std::string& process,
                       std::vector<model::Track>& tracks);

}  // namespace stoker::charts

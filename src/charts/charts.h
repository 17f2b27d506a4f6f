#pragma once

#include "ledger/facts.h"
#include "model/evidence/run.h"
#include "model/evidence/trace.h"

namespace stoker::charts {

// The detail that the page and the exports draw.

using ledger::Facts;

std::vector<model::StepBin> draw_steps(const Facts& facts);
std::vector<model::Series> draw_device(const Facts& facts);
std::vector<model::Series> draw_load(const Facts& facts, const model::Run& run,
                                     const model::Process& trainer);
std::vector<model::Profile> draw_profiles(const Facts& facts);
std::vector<model::LineCost> draw_lines(const Facts& facts);
// `process` names the rank in the timeline.
std::vector<model::Track> draw_tracks(const Facts& facts, const std::string& process);

void add_device_tracks(const model::Trace& trace, const std::string& process,
                       std::vector<model::Track>& tracks);

}  // namespace stoker::charts

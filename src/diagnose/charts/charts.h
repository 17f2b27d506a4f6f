#pragma once

#include "diagnose/training.h"
#include "model/charts.h"

namespace stoker::diagnose {

// Everything but the tracks.
model::Charts draw_charts(const Training& training);

std::vector<model::StepBin> draw_steps(const Training& training);
std::vector<model::Series> draw_series(const Training& training);
std::vector<model::Profile> draw_profiles(const Training& training);
std::vector<model::LineCost> draw_lines(const Training& training);
// `process` names the rank in the timeline.
std::vector<model::Track> draw_tracks(const Training& training, const std::string& process);

// "forward (train.py:12)", outermost first, without the hook's frames.
std::vector<std::string> name_frames(const model::Stack& stack);

}  // namespace stoker::diagnose

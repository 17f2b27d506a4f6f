#pragma once

#include <vector>

#include "data/inspect/choice.h"
#include "data/inspect/survey.h"

namespace stoker::data {

// Converts the survey's samples to each form, in a temporary folder, and times the loader on each.
// Images are cropped at random to 224 pixels, as for training.
std::vector<Choice> try_choices(const Survey& survey, int threads);

}  // namespace stoker::data

#pragma once

#include "diagnose/training.h"
#include "model/finding.h"

namespace stoker::diagnose::frameworks {

// Keras, Lightning and the Hugging Face Trainer run the loop themselves, so the user's innermost
// line is often just the call that starts it. This names the argument to change, and its line.
void name_trainer_arguments(const Training& training, std::vector<model::Finding>& findings);

}  // namespace stoker::diagnose::frameworks

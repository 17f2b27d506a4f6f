#pragma once

#include "diagnose/training.h"
#include "model/finding.h"

namespace stoker::diagnose::frameworks {

// The general rules advise for PyTorch. This puts TensorFlow's or JAX's advice in its place.
void reword_fixes(const Training& training, model::Finding& finding);

}  // namespace stoker::diagnose::frameworks

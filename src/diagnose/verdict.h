#pragma once

#include "diagnose/training.h"

namespace stoker::diagnose {

// Applies the rules to one trainer, and gives its findings, its verdict and what was not measured.
model::Diagnosis judge(const Training& training);

}  // namespace stoker::diagnose

#pragma once

#include "diagnose/training.h"

namespace stoker::diagnose {

// Applies the rules, and gives the findings and the verdict.
void reach_verdict(const Training& training, model::Diagnosis& diagnosis);

// Applies the rules to one trainer, and gives its findings, its verdict and what was not measured.
model::Diagnosis judge(const Training& training);

}  // namespace stoker::diagnose

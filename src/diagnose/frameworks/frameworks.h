#pragma once

#include "diagnose/training.h"
#include "model/finding.h"

namespace stoker::diagnose::frameworks {

// Adds the causes that only some frameworks have, and words each fix in the job's own framework.
void adapt_findings(const Training& training, std::vector<model::Finding>& findings);

// Empty unless the framework hides something that keeps the job from being called healthy.
std::string doubt_of_health(const Training& training);

}  // namespace stoker::diagnose::frameworks

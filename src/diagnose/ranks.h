#pragma once

#include "model/diagnosis.h"

namespace stoker::diagnose {

// Ranks move in step, so one speaks for the job: `speaker`, or the one with the costliest problem.
// The result lists the ranks in order.
model::Diagnosis combine_ranks(std::vector<model::Diagnosis> ranks,
                               std::optional<int> speaker = std::nullopt);

}  // namespace stoker::diagnose

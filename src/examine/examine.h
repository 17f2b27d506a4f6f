#pragma once

#include <string>
#include <vector>

#include "diagnose/options.h"
#include "model/diagnosis.h"

namespace stoker::examine {

// One diagnosis from any mix of a job's recordings, traces, logs and dumps, or folders of them.
model::Diagnosis examine(const std::vector<std::string>& paths,
                         const diagnose::Options& options = {});

// The same, with the recordings among `paths` already read.
model::Diagnosis examine(const std::vector<model::Run>& runs, const std::vector<std::string>& paths,
                         const diagnose::Options& options = {});

}  // namespace stoker::examine

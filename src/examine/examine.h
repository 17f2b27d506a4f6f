#pragma once

#include <functional>
#include <string>
#include <vector>

#include "diagnose/diagnose.h"
#include "model/result/diagnosis.h"

namespace stoker::examine {

// Adds to a recording, given its path, what its recorder did not live to write.
using Amendment = std::function<void(const std::string&, model::Run&)>;

// One diagnosis from any mix of a job's recordings, traces, logs and dumps, or folders of them.
model::Diagnosis examine(const std::vector<std::string>& paths,
                         const diagnose::Options& options = {}, const Amendment& amend = {});

}  // namespace stoker::examine

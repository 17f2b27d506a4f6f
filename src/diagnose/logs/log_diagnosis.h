#pragma once

#include "model/diagnosis.h"
#include "model/log.h"

namespace stoker::diagnose {

// Why the job died, and what its log shows to be slow. A log never shows that a job is healthy.
model::Diagnosis diagnose_log(const model::Log& log);

}  // namespace stoker::diagnose

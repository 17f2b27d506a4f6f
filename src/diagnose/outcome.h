#pragma once

#include <string>
#include <vector>

#include "model/diagnosis.h"

// How the job ended, and what can be said of one that gave no steps to measure.
namespace stoker::diagnose {

model::JobSummary summarise_job(const model::Run& run);

// Empty unless the job failed. An end that the user asked for is no failure.
std::string describe_failure(const model::JobSummary& job);

// Why no step was seen.
std::string explain_no_steps(const model::Run& run, bool running);

// The Python processes that ran without the hook, for long enough to matter.
std::vector<const model::Process*> unhooked_pythons(const model::Run& run);

// Where the samples fell, outside imports.
std::vector<model::HotLine> hot_lines(const model::Run& run);

// For how long a job without the hook has been sampled, outside imports.
Nanos unhooked_working_time(const model::Run& run);

}  // namespace stoker::diagnose

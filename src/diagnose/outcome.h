#pragma once

#include "diagnose/diagnose.h"

namespace stoker::diagnose {

// How a recorded job ended, and what can be said of one that gave no steps to measure.

model::JobSummary summarise_job(const model::Run& run);
// An end that the user asked for is no failure.
std::optional<model::Observation<model::Notice>> failure_of(const model::JobSummary& job);
std::vector<model::AppliedSetting> applied_settings(const model::Run& run);

Diagnosis without_steady_state(const model::Run& run, std::size_t steps_seen, JobState state);
// Where the samples fell, outside imports.
std::vector<model::HotLine> hot_lines(const model::Run& run);
// For how long a job without the hook has been sampled, outside imports.
Nanos unhooked_working_time(const model::Run& run);

}  // namespace stoker::diagnose

#pragma once

#include <string>

#include "model/result/diagnosis.h"
#include "settings/settings.h"

namespace stoker::report {

// Every sentence about a job is made here.

// As in reports and docs/causes.md, such as "slow-item".
std::string_view name_of(model::Cause cause);
std::string title_of(const model::Finding& finding);
std::string describe(const model::Observation<model::Clue>& clue);
std::string describe(const model::Observation<model::Notice>& notice);
std::string describe(const model::Observation<model::Advice>& advice, model::Framework framework);
std::string describe(const model::Action& action, model::Framework framework);

// A fix's words may end in lines of code, which must not be wrapped.
struct Worded {
  std::string sentence;
  std::string code;
};
Worded in_parts(const std::string& fix);

std::string name_of(const model::LoadingStage& stage);
std::string_view name_of(model::RunPart part);

struct Missing {
  std::string what;
  std::string why;
};
Missing describe(const model::Observation<model::Gap>& gap);

// Each of these is empty if there is nothing to say.
std::string reason_of(const model::Diagnosis& diagnosis);
std::string exception_of(const model::JobSummary& job);
// What a setting does to the job's results.
std::string changes_made_by(const std::string& key);

std::vector<std::string> describe(const model::Notices& notices);
std::vector<std::string> describe(const std::vector<model::Checked>& fine);
std::string left_out_of(const model::EpochProjection& epoch);
// "H100, busy 26% of the time, 12 of 80 GB".
std::string describe(const model::GpuSummary& gpu);

}  // namespace stoker::report

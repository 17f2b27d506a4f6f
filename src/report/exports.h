#pragma once

#include <string>
#include <string_view>

#include "model/result/diagnosis.h"

// For other tools. Each throws Error if the diagnosis holds nothing to export.
namespace stoker::report {

constexpr std::string_view kTimelineMark = R"({"otherData":{"generator":"stoker"},)";

// Chrome's trace format, which Perfetto opens.
std::string to_timeline(const model::Diagnosis& diagnosis);

// "role;outer;inner count" lines, where the count is microseconds per step.
std::string to_folded_stacks(const model::Diagnosis& diagnosis);

}  // namespace stoker::report

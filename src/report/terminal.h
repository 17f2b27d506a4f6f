#pragma once

#include <string>

#include "model/result/diagnosis.h"
#include "report/page.h"

namespace stoker::report {

// One screen. `details` is the path of the fuller report, or empty.
std::string to_terminal(const model::Diagnosis& diagnosis, Style style, const std::string& details);

}  // namespace stoker::report

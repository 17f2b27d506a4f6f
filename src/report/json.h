#pragma once

#include <string>

#include "model/diagnosis.h"

namespace stoker::report {

// The object that docs/report.md describes.
std::string to_json(const model::Diagnosis& diagnosis);

}  // namespace stoker::report

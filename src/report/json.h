#pragma once

#include <string>

#include "model/result/diagnosis.h"

namespace stoker::report {

constexpr std::string_view kJsonMark = "{\n  \"schema\": 1,\n  \"verdict\"";

// The object that docs/report.md describes.
std::string to_json(const model::Diagnosis& diagnosis);

}  // namespace stoker::report

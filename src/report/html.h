#pragma once

#include <string>
#include <string_view>

#include "model/result/diagnosis.h"

namespace stoker::report {

constexpr std::string_view kHtmlMark = "<!doctype html>\n<!-- A Stoker report -->";

// One file that needs no network. The scripts in report/html draw it from the data that it holds.
std::string to_html(const model::Diagnosis& diagnosis);

}  // namespace stoker::report

#pragma once

#include <string>

#include "model/result/diagnosis.h"
#include "report/json_text.h"
#include "report/page.h"

// Forecasts and settings, as JSON and for the terminal.
namespace stoker::report {

Json settings_as_json(const std::map<std::string, std::string>& settings);
Json speedup_as_json(const model::Speedup& speedup, std::string_view kind);
Json fix_as_json(const model::Fix& fix, model::Framework framework);
void add_forecasts(const model::Diagnosis& diagnosis, Json& report);

// "2.7x (2.3 to 2.9)".
std::string describe_speedup(const model::Speedup& speedup);
// " About 2.7x faster (2.3 to 2.9).", " At most 3.0x faster." or nothing.
std::string describe_gain(const model::Fix& fix);
void write_forecasts(Page& page, const model::Diagnosis& diagnosis);

}  // namespace stoker::report

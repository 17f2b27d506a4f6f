#pragma once

#include <array>

#include "report/page.h"
#include "tune/pace.h"

namespace stoker::tune {

// Runs of A and of B, as many of each.
struct Comparison {
  std::array<std::string, 2> names;
  std::array<std::vector<model::Diagnosis>, 2> runs;
  model::Speedup speedup;  // Of B over A.
  std::vector<std::string> warnings;
};

std::string comparison_as_json(const Comparison& comparison);
std::string comparison_as_text(const Comparison& comparison, report::Style style);

}  // namespace stoker::tune

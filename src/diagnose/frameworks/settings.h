#pragma once

#include <optional>
#include <vector>

#include "model/finding.h"
#include "model/source.h"

namespace stoker::diagnose::frameworks {

// The user's line that matches the first of `patterns` to be found. If several lines match it,
// there is no telling which one is in force, and none is named.
std::optional<model::Location> line_that_sets(const model::Sources& sources,
                                              const std::vector<const char*>& patterns);

}  // namespace stoker::diagnose::frameworks

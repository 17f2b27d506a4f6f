#pragma once

#include "model/result/machine.h"
#include "report/page.h"

namespace stoker::report {

// No line is wider than the style allows. With a `height`, lists are cut to fit it.
std::vector<std::string> top_lines(const model::Snapshot& snapshot, Style style,
                                   std::optional<std::size_t> height);

}  // namespace stoker::report

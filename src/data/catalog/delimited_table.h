#pragma once

#include "data/catalog/table.h"

namespace stoker::data {

Table read_delimited(std::string_view text, const std::vector<std::string>& folders);

}  // namespace stoker::data

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/catalog/catalog.h"

namespace stoker::data {

// The middle suffixes that name fields, among files that are not yet grouped into samples. It
// notes those that mark more samples instead.
std::vector<std::string> find_field_suffixes(Catalog& catalog);

}  // namespace stoker::data

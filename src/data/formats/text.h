#pragma once

#include <string>
#include <string_view>

#include "data/common/bytes.h"

namespace stoker::data {

// UTF-8, or UTF-16 with a byte order mark, as UTF-8 without one. Throws for anything else.
std::string_view read_text(std::string_view file, Arena& arena);

std::string lower_case(std::string_view text);

}  // namespace stoker::data

#pragma once

#include <string>
#include <string_view>

namespace stoker::data {

// For messages: each URL in the text loses its user, password and query, and keeps its path.
std::string without_keys(std::string_view text);

}  // namespace stoker::data

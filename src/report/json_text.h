#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace stoker::report {

using Json = nlohmann::ordered_json;

// Names from the job need not be valid UTF-8. Escaped to ASCII, they cannot drive a terminal.
inline std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace stoker::report

#pragma once

#include <cstdlib>
#include <string>

namespace stoker::cli {

// For an option's `check`: empty if the text is a length of time that can be waited for.
inline std::string check_seconds(const std::string& text) {
  constexpr double kLongestWaitSeconds = 1e8;
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  const bool valid = *end == '\0' && seconds > 0 && seconds <= kLongestWaitSeconds;
  return valid ? "" : text + " is not a positive number of seconds";
}

}  // namespace stoker::cli

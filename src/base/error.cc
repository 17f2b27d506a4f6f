#include "base/error.h"

#include <cerrno>
#include <cstring>
#include <string>

namespace stoker {

Error system_error(std::string_view subject) {
  const char* reason = std::strerror(errno);
  return Error(std::string(subject) + ": " + reason);
}

}  // namespace stoker

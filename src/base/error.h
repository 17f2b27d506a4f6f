#pragma once

#include <stdexcept>
#include <string_view>

namespace stoker {

// Something the user can put right. Its message names the file and the cause.
// Any other exception that reaches main is a bug in Stoker.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// "subject: what errno says".
Error system_error(std::string_view subject);

}  // namespace stoker

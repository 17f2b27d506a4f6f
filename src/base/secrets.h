#pragma once

#include <string>
#include <vector>

namespace stoker {

// Replaces with "***" the values of names such as token, key and password, passwords in URLs, and
// strings in the form of well-known tokens.
std::string mask_secrets(std::string_view text);
std::vector<std::string> mask_secrets(const std::vector<std::string>& command);

}  // namespace stoker

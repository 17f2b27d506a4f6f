#pragma once

#include <string>
#include <string_view>

namespace stoker::ingest {

// Masks an exception's message, except for the wording and figures of the errors that Stoker knows.
std::string mask_message(std::string_view text);

}  // namespace stoker::ingest

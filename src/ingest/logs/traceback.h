#pragma once

#include <string_view>

#include "model/evidence/log.h"

namespace stoker::ingest {

// Reads the Python traceback at the start of `text`: the user's innermost line, and the exception.
// Lines that other ranks printed in between are passed over.
void read_traceback(std::string_view text, model::Message& message);

}  // namespace stoker::ingest

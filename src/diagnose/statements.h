#pragma once

#include <optional>
#include <string>

#include "diagnose/source_code.h"
#include "diagnose/work.h"

// What the text of a line says of its work, where its stack says nothing.
namespace stoker::diagnose {

// NumPy and its like release the GIL just as tensor operations do, so only the text tells.
bool computes_on_host(const Code& code, int line, bool in_model);

bool copies_to_device(const std::string& statement);

// Opening, writing and syncing a file belong to whatever is being written.
std::optional<Work> output_at(const Code& code, int line, const std::string& statement);

// Text is also made to be parsed again or hashed.
bool is_text_for_output(const Code& code, int line);

}  // namespace stoker::diagnose

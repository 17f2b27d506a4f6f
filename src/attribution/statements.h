#pragma once

#include "attribution/syntax.h"
#include "attribution/work.h"

namespace stoker::attribution {

// What the syntax of a line says of its work, where its stack says nothing.

// NumPy and its like release the GIL just as tensor operations do, so only the names tell.
bool computes_on_host(const Script& script, int line, bool in_model);
bool copies_to_device(Names names);
// Opening, writing and syncing a file belong to whatever is being written.
std::optional<Work> output_at(const Script& script, int line);
// Text is also made to be parsed again or hashed.
bool is_text_for_output(const Script& script, int line);

}  // namespace stoker::attribution

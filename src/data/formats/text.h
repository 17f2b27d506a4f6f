#pragma once

#include <string>
#include <string_view>

#include "data/common/bytes.h"

namespace stoker::data {

// Unicode text in any of its encodings, as UTF-8 with no byte order mark. Throws for anything else.
std::string_view read_text(std::string_view file, Arena& arena);

// macOS writes Korean and accented letters decomposed, and most other systems composed.
// Folded makes capitals, and letters of full width, like the plain small ones.
enum class UnicodeForm { Composed, Decomposed, Folded };
// Text that is not UTF-8 comes back as it is.
std::string in_form(UnicodeForm form, std::string_view text);
bool is_ascii(std::string_view text);

std::string lower_case(std::string_view text);

}  // namespace stoker::data

#pragma once

#include <string>
#include <string_view>

#include "data/common/bytes.h"

namespace stoker::data {

// UTF-8, or UTF-16 with a byte order mark, as UTF-8 without one. Throws for anything else.
std::string_view read_text(std::string_view file, Arena& arena);

// macOS writes Korean and accented letters decomposed, and most other systems composed.
enum class UnicodeForm { Composed, Decomposed };
// Text that is not UTF-8 comes back as it is.
std::string in_form(UnicodeForm form, std::string_view text);
bool is_ascii(std::string_view text);

std::string lower_case(std::string_view text);

}  // namespace stoker::data

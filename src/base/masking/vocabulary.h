#pragma once

#include <string_view>

// Each of these takes one word in small letters.
namespace stoker::masking {

// A word that error messages and training options commonly use, or an inflection of one.
bool is_common_word(std::string_view word);

// One that is often numbered, as in "float32" and "rank0".
bool takes_a_number(std::string_view word);

// One that says what a number counts, such as "size".
bool is_quantity_word(std::string_view word);

// One that says that a value is secret, however plain it looks.
bool is_credential_word(std::string_view word);

}  // namespace stoker::masking

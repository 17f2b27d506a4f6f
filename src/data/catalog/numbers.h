#pragma once

#include <optional>
#include <string_view>

#include "data/catalog/table.h"

namespace stoker::data {

bool means_missing(std::string_view cell);
// Whether it is a number in anyone's spelling, or has the characters of one.
bool looks_numeric(std::string_view cell);
bool is_plain_number(std::string_view cell);

// Whole numbers, even with zeros before them.
std::optional<Column> as_integers(const Column& text);

// Numbers, booleans or lists of numbers, if every cell is one. Throws where a point or a comma
// could mark either thousands or decimals.
std::optional<Column> as_numbers(const Table& table, const Column& text);

}  // namespace stoker::data

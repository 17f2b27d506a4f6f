#pragma once

#include <optional>

#include "data/catalog/table.h"

// 1.500 is one and a half in London, and fifteen hundred in Berlin.
namespace stoker::data {

// The column with decimal points and nothing between thousands, if it is clear that it has decimal
// commas or marked thousands. Throws, naming a cell, if the table allows two readings of it.
std::optional<Column> with_plain_separators(const Table& table, const Column& text);

}  // namespace stoker::data

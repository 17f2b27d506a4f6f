#pragma once

#include <span>

#include "data/catalog/table.h"

namespace stoker::data {

// Adds the columns that hold no paths. Each has numbers, booleans or lists of numbers if every
// cell is one, and otherwise text; one may be the label.
void add_columns(const Table& table, std::span<const Table::Cells* const> columns,
                 const Table::Cells& paths, Catalog& catalog);

}  // namespace stoker::data

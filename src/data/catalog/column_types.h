#pragma once

#include "data/catalog/table.h"

namespace stoker::data {

// Numbers, booleans or lists of numbers where every cell is one; otherwise text.
Column typed_column(const Table& table, const Table::Cells& cells);

// The same, but no cell may be missing, and names are numbered in sorted order and put in
// `classes`.
Column label_column(const Table& table, const Table::Cells& cells,
                    std::vector<std::string>& classes);

}  // namespace stoker::data

#pragma once

#include "data/catalog/table.h"

namespace stoker::data {

// Adds a column of numbers, booleans or lists of numbers where every cell is one; otherwise of
// text.
void add_typed_column(const Table& table, const Table::Cells& cells, Catalog& catalog);

// The same, but no cell may be missing, and names become the catalog's classes, in sorted order.
void add_label_column(const Table& table, const Table::Cells& cells, Catalog& catalog);

}  // namespace stoker::data

#pragma once

#include "data/catalog/table.h"

namespace stoker::data {

// Whether the cells read as things said or written, rather than as names.
bool holds_sentences(const Column& text);
std::size_t count_distinct(const Column& column);

// Turns the catalog's column `label`, which is still text, into numbers. Names become the classes,
// and a column that gives the same classes the other way, by name or by number, agrees with them.
void number_labels(const Table& table, std::size_t label, Catalog& catalog);

}  // namespace stoker::data

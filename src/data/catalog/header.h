#pragma once

#include <optional>
#include <span>

#include "data/catalog/listed_files.h"

// Tells a manifest's header, titles and comments from rows of data, so that no row is lost.
namespace stoker::data {

struct NumberedRow {
  Row cells;
  std::size_t line = 0;
};

// Without the empty cells at its end.
std::size_t filled_width(const Row& row);

// The first row that names a file, and so shows the table's shape.
struct FirstRow {
  NumberedRow row;
  std::size_t path;
  const BareNames& bare;

  bool is_comment(const Row& other) const;
};

// The header's place among the rows above the first. Throws if one of those may be data.
std::optional<std::size_t> find_header(std::span<const NumberedRow> above, const FirstRow& first);

// Whether it has a word that headers have. Otherwise it is a header only for want of a path.
bool is_surely_header(const Row& row, std::size_t path);

[[noreturn]] void refuse_row(const NumberedRow& row, std::size_t path);

// Whether a column of this name holds words that people said or wrote.
bool names_transcripts(std::string_view column);

}  // namespace stoker::data

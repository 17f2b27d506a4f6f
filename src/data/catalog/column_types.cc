#include "data/catalog/column_types.h"

#include "base/text.h"
#include "data/catalog/header.h"
#include "data/catalog/labels.h"
#include "data/catalog/numbers.h"
#include "data/common/fail.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

// One stray cell changes what a whole column means.
void note_stray_cell(const Table& table, const Column& text, Catalog& catalog) {
  std::size_t numeric = 0;
  for (std::size_t row = 0; row < text.ends.size(); ++row)
    numeric += looks_numeric(text.at(row).bytes);
  if (2 * numeric <= text.ends.size()) return;
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    const std::string_view cell = text.at(row).bytes;
    if (cell.empty() || is_plain_number(cell)) continue;
    catalog.notes.push_back(
        fmt::format("column {} is read as text, not numbers: line {} has \"{}\"", text.name,
                    table.lines[row], shorten(cell, 40)));
    return;
  }
}

Column typed_column(const Table& table, const Table::Cells& cells, Catalog& catalog) {
  const Column& text = cells.text;
  const bool is_typed = table.delimiter == '\0';
  if (cells.is_transcript || (!is_typed && names_transcripts(text.name))) return text;
  // As numbers, the ids 1.1 and 1.10 would be one.
  const std::string name = lower_case(text.name);
  if (!is_typed && (name == "id" || name == "key" || name.ends_with("_id")) &&
      text.bytes.find_first_of(".eE") != std::string::npos && !text.bytes.ends_with(".0"))
    return text;
  if (std::optional<Column> numbers = cells.has_strings ? std::nullopt : as_numbers(table, text))
    return std::move(*numbers);
  if (!cells.has_strings) note_stray_cell(table, text, catalog);
  return text;
}

bool mostly_differs(const Column& text) { return 2 * count_distinct(text) > text.ends.size(); }

// The name of the only column beside the paths, where there is no header to give one.
std::string guess_name(const Table& table, const Table::Cells& cells, bool is_first,
                       Catalog& catalog) {
  constexpr std::size_t kRowsInWhichNamesRecur = 20;
  const Column& text = cells.text;
  if (cells.is_transcript) return "text";
  const bool has_numbers = as_integers(text) || as_numbers(table, text);
  if (is_first && (!has_numbers || table.delimiter == ' ') &&
      count_distinct(text) == text.ends.size() && !holds_sentences(text))
    return "id";
  if (has_numbers) return "label";
  if (holds_sentences(text)) return "text";
  const bool are_few_words = text.ends.size() < kRowsInWhichNamesRecur && is_ascii(text.bytes) &&
                             !contains(text.bytes, " ");
  const bool do_recur = count_distinct(text) < text.ends.size();
  if (are_few_words || !mostly_differs(text) ||
      (do_recur && text.ends.size() < kRowsInWhichNamesRecur))
    return "label";
  catalog.notes.emplace_back(
      "the column beside the paths is read as text, since its cells mostly differ; if they name "
      "classes, give it the header label");
  return "text";
}

// The column named label, or else class, or else category.
std::optional<std::size_t> find_label(std::span<const Table::Cells* const> columns) {
  for (const std::string_view wanted : {"label", "class", "category"}) {
    for (std::size_t at = 0; at < columns.size(); ++at) {
      const Table::Cells& cells = *columns[at];
      if (lower_case(cells.text.name) != wanted) continue;
      // Speech and OCR sets call their transcripts labels.
      const bool is_text = !cells.text.bytes.starts_with('[') && holds_sentences(cells.text) &&
                           mostly_differs(cells.text);
      if (!is_text && !cells.has_lists) return at;
    }
  }
  return std::nullopt;
}

}  // namespace

void add_columns(const Table& table, std::span<const Table::Cells* const> columns,
                 const Table::Cells& paths, Catalog& catalog) {
  if (!table.has_names && columns.size() == 1) {
    Column& column = catalog.columns.emplace_back(columns[0]->text);
    column.name = guess_name(table, *columns[0], columns[0] < &paths, catalog);
    if (column.name == "label") number_labels(table, 0, catalog);
    return;
  }
  const std::optional<std::size_t> label = find_label(columns);
  for (std::size_t at = 0; at < columns.size(); ++at) {
    Column& column = catalog.columns.emplace_back(
        at == label ? columns[at]->text : typed_column(table, *columns[at], catalog));
    if (lower_case(column.name) == "label") column.name = "label";
    if (!table.has_names && columns[at]->is_transcript) column.name = "text";
  }
  if (label) number_labels(table, *label, catalog);
}

}  // namespace stoker::data

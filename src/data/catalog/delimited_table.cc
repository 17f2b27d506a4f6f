#include "data/catalog/delimited_table.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "data/catalog/dialect.h"
#include "data/catalog/header.h"
#include "data/common/fail.h"

namespace stoker::data {
namespace {

constexpr std::size_t kMostRowsAbove = 1000;

// A manifest down to its first row with a path.
struct Top {
  std::vector<NumberedRow> above;
  FirstRow first;
  std::optional<std::size_t> header;
};

Top read_top(DelimitedText& reader, const BareNames& bare) {
  std::vector<NumberedRow> above;
  for (Row row; above.size() < kMostRowsAbove && reader.next_row(row);) {
    check_width(row.size());
    const std::size_t path = find_path_cell(row, bare);
    if (path < row.size()) {
      const FirstRow first{{row, reader.line()}, path, bare};
      const std::optional<std::size_t> header = find_header(above, first);
      return {std::move(above), first, header};
    }
    above.push_back({row, reader.line()});
  }
  refuse_for_lack_of_files();
}

// Between spaces, a path and then its transcript are two cells, however many words there are.
std::optional<std::size_t> cells_up_to_transcript(const Top& top, const ManifestForm& form) {
  if (form.dialect.delimiter != ' ') return std::nullopt;
  const Row& first = top.first.row.cells;
  if (first[filled_width(first) - 1] == "|")
    fail("line {} is a command, and Stoker runs none; list the files that it would give",
         top.first.row.line);
  if (top.header) {
    const Row& names = top.above[*top.header].cells;
    const std::size_t width = filled_width(names);
    return names_transcripts(names[width - 1]) ? std::optional(width) : std::nullopt;
  }
  const auto rest = std::span(first).first(filled_width(first)).subspan(top.first.path + 1);
  const auto is_word = [](const std::string& cell) {
    return cell.find_first_of("0123456789") == std::string::npos && !looks_like_path(cell);
  };
  const bool has_words = rest.size() > 2 && std::all_of(rest.begin(), rest.end(), is_word);
  return has_words || !form.has_even_rows ? std::optional(top.first.path + 2) : std::nullopt;
}

void name_from_header(const Row& header, Table& table) {
  table.columns.resize(filled_width(header));
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    std::string_view name = header[column];
    if (column == 0 && name.starts_with('#') && name.size() > 1) name.remove_prefix(1);
    if (name.size() > 1 && name.starts_with('"') && name.ends_with('"'))
      name = name.substr(1, name.size() - 2);
    table.columns[column].text.name = trim(name);
  }
}

// A quotation mark that opens one transcript and another that ends a later one make a valid cell.
void refuse_swallowed_rows(const Row& row, std::size_t line, const Top& top, char delimiter) {
  for (const std::string& cell : row) {
    const std::size_t end = cell.find('\n');
    if (end == std::string::npos) continue;
    DelimitedText inside(std::string_view(cell).substr(end + 1), {delimiter, false});
    for (Row other; inside.next_row(other);) {
      if (other.size() > std::max(top.first.path, 1UL) &&
          find_path_cell(other, top.first.bare) == top.first.path)
        fail(
            "line {} opens a quotation that takes in the row on line {}; double each quotation "
            "mark that is text, and put its cell in quotation marks",
            line, line + inside.line());
    }
  }
}

// One whose names are unusual is known to be none if a name comes again as a value.
void refuse_false_header(const Top& top, const Table& table) {
  const NumberedRow& header = top.above[*top.header];
  if (is_surely_header(header.cells, top.first.path)) return;
  for (const Table::Cells& cells : table.columns) {
    for (std::size_t row = 0; row < table.lines.size() && !cells.text.name.empty(); ++row) {
      if (cells.text.at(row).bytes == cells.text.name) refuse_row(header, top.first.path);
    }
  }
}

Table read_rows(DelimitedText& reader, const Top& top, char delimiter) {
  Table table{.has_names = top.header.has_value(), .delimiter = delimiter, .bare = top.first.bare};
  Row row = top.first.row.cells;
  table.columns.resize(row.size());
  if (top.header) name_from_header(top.above[*top.header].cells, table);
  const std::size_t titles =
      std::count_if(top.above.begin(), top.above.begin() + top.header.value_or(top.above.size()),
                    [&](const NumberedRow& above) { return !top.first.is_comment(above.cells); });
  if (titles > 0)
    table.notes.push_back(fmt::format("passed over {} above the table", count_of(titles, "row")));

  const std::size_t width = table.columns.size();
  do {
    if (top.first.is_comment(row)) continue;
    if (filled_width(row) > width)
      fail("line {} has {} cells, not {}; put quotation marks around a cell that holds '{}'",
           reader.line(), filled_width(row), width, delimiter);
    refuse_swallowed_rows(row, reader.line(), top, delimiter);
    row.resize(width);
    for (std::size_t column = 0; column < width; ++column)
      table.columns[column].text.add(row[column]);
    table.lines.push_back(reader.line());
  } while (reader.next_row(row));
  if (top.header) refuse_false_header(top, table);
  return table;
}

}  // namespace

Table read_delimited(std::string_view text, const std::vector<std::string>& folders) {
  const ManifestForm form = find_form(text, folders);
  DelimitedText reader(text, form.dialect);
  const Top top = read_top(reader, form.bare);
  const std::optional<std::size_t> cells = cells_up_to_transcript(top, form);
  if (!cells) return read_rows(reader, top, form.dialect.delimiter);

  DelimitedText again(text, {' ', form.dialect.quotes_wrap_cells, *cells});
  Table table = read_rows(again, read_top(again, form.bare), ' ');
  table.columns.back().is_transcript = true;
  return table;
}

}  // namespace stoker::data

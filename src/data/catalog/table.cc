#include "data/catalog/table.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/formats/delimited.h"
#include "data/formats/json.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

using Row = std::vector<std::string>;

constexpr std::size_t kMostColumns = 1000;
constexpr int kRowsToJudgeBy = 30;

bool lists_a_file(const Row& row) { return std::any_of(row.begin(), row.end(), looks_like_path); }
bool is_comment(const Row& row) { return row[0].starts_with('#') && !lists_a_file(row); }

std::size_t filled_width(const Row& row) {
  return row.rend() - std::find_if(row.rbegin(), row.rend(), [](auto& c) { return !c.empty(); });
}

// The right delimiter sets apart cells that are paths, best of all paths that exist.
int score_delimiter(std::string_view text, char delimiter,
                    const std::vector<std::string>& folders) {
  DelimitedText reader(text, delimiter);
  Row row;
  int score = 0;
  try {
    for (int count = 0; count < kRowsToJudgeBy && reader.next_row(row); ++count) {
      const bool found = std::any_of(row.begin(), row.end(), [&](const std::string& cell) {
        return looks_like_path(cell) && std::any_of(folders.begin(), folders.end(), [&](auto& in) {
                 return !find_listed_file(in, cell).empty();
               });
      });
      score += (found ? 4 : 0) + (!lists_a_file(row) ? 0 : row.size() > 1 ? 2 : 1);
    }
  } catch (const Error&) {
    return score + 1;  // If it wins, the reading proper reports the fault.
  }
  return score;
}

char choose_delimiter(std::string_view text, const std::vector<std::string>& folders) {
  char best = ',';
  int best_score = 0;
  for (const char delimiter : std::string_view(",\t;| ")) {
    const int score = score_delimiter(text, delimiter, folders);
    if (score > best_score) std::tie(best, best_score) = std::pair(delimiter, score);
  }
  return best;
}

bool is_header_for(const Row& header, const Row& first) {
  if (header.empty() || filled_width(header) < filled_width(first)) return false;
  const std::size_t path =
      std::find_if(first.begin(), first.end(), looks_like_path) - first.begin();
  // A row of data with a bad path is no header, and shows it by its numbers.
  for (std::size_t column = 0; column < filled_width(first); ++column) {
    if (column != path && parse_integer(header[column]) && header[path] != "0") return false;
  }
  return !header[path].empty();
}

void check_width(std::size_t columns) {
  if (columns > kMostColumns) fail("has more than the limit of {} columns", kMostColumns);
}

// Leaves the first row of data in `row`.
void read_header(DelimitedText& reader, Row& row, Table& table) {
  Row header;
  std::size_t header_line = 0;
  std::size_t rows_above = 0;
  while (true) {
    if (!reader.next_row(row))
      fail("lists no files; a manifest needs a column of paths that end in .wav, .jpg or the like");
    if (lists_a_file(row)) break;
    if (is_comment(row) && !header.empty() && !is_comment(header)) continue;
    header = row;
    header_line = reader.line();
    ++rows_above;
  }
  table.has_names = is_header_for(header, row);
  if (!table.has_names && filled_width(header) > 1 && !is_comment(header))
    fail("line {} is neither a header that fits line {} nor a row with a path", header_line,
         reader.line());
  if (rows_above > (table.has_names ? 1 : 0))
    table.notes.push_back(fmt::format("passed over {} above the table",
                                      count_of(rows_above - (table.has_names ? 1 : 0), "row")));
  check_width(row.size());
  table.columns.resize(filled_width(table.has_names ? header : row));
  for (std::size_t column = 0; table.has_names && column < table.columns.size(); ++column) {
    std::string_view name = header[column];
    if (column == 0 && name.starts_with('#')) name.remove_prefix(1);
    table.columns[column].text.name = trim(name);
  }
}

Table read_delimited(std::string_view text, const std::vector<std::string>& folders) {
  const char delimiter = choose_delimiter(text, folders);
  Table table{.has_decimal_commas = delimiter == ';'};
  DelimitedText reader(text, delimiter);
  Row row;
  read_header(reader, row, table);
  const std::size_t width = table.columns.size();
  do {
    if (is_comment(row)) continue;
    if (filled_width(row) > width)
      fail("line {} has {} cells, not {}; put quotation marks around a cell that holds '{}'",
           reader.line(), filled_width(row), width, delimiter);
    row.resize(width);
    for (std::size_t column = 0; column < width; ++column)
      table.columns[column].text.add(row[column]);
    table.lines.push_back(reader.line());
  } while (reader.next_row(row));
  return table;
}

void add_json_row(const Json& object, std::size_t line, Table& table) {
  if (object.is != Json::Is::Object) fail("is not a JSON object");
  for (const Json& member : object.items) {
    auto cells = std::find_if(table.columns.begin(), table.columns.end(),
                              [&](const auto& column) { return column.text.name == member.name; });
    if (cells == table.columns.end()) {
      check_width(table.columns.size() + 1);
      cells = table.columns.emplace(cells);
      cells->text.name = member.name;
      cells->text.ends.resize(table.lines.size());
    }
    if (cells->text.ends.size() > table.lines.size()) fail("has \"{}\" twice", member.name);
    cells->has_strings |= member.is == Json::Is::String;
    cells->has_lists |= member.is == Json::Is::List;
    const bool is_nested = member.is == Json::Is::List || member.is == Json::Is::Object;
    cells->text.add(is_nested ? member.dump() : member.text);
  }
  table.lines.push_back(line);
  for (Table::Cells& cells : table.columns) {
    if (cells.text.ends.size() < table.lines.size()) cells.text.add("");
  }
}

Table read_json_lines(std::string_view text) {
  Table table;
  for (std::size_t line = 1; !text.empty(); ++line) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view record = trim(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
    if (record.empty()) continue;
    about(fmt::format("line {}", line), [&] { add_json_row(parse_json(record), line, table); });
  }
  return table;
}

Table read_json_list(std::string_view text) {
  Table table;
  for (const Json& object : parse_json(text).items) {
    const std::size_t number = table.lines.size() + 1;
    about(fmt::format("item {}", number), [&] { add_json_row(object, number, table); });
  }
  return table;
}

}  // namespace

bool looks_like_path(std::string_view cell) {
  const std::string_view extension = extension_of(cell);
  if (extension.size() < 2 || extension.size() > 4 || extension.size() + 1 == cell.size())
    return false;
  return format_for(extension) ||
         is_one_of(lower_case(extension), {"mp3", "ogg", "opus", "m4a", "mp4", "bmp", "gif", "webp",
                                           "tif", "tiff", "ppm", "pt", "pkl", "h5"});
}

std::string find_listed_file(const std::string& folder, std::string_view cell) {
  const auto is_there = [&](const std::string& name) {
    return exists(name.starts_with('/') ? name : fmt::format("{}/{}", folder, name));
  };
  std::string name(cell);
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (is_there(name)) return name;
    for (const UnicodeForm form : {UnicodeForm::Composed, UnicodeForm::Decomposed}) {
      if (!is_ascii(name) && is_there(in_form(form, name))) return in_form(form, name);
    }
    std::replace(name.begin(), name.end(), '\\', '/');
  }
  return "";
}

Table read_table(std::string_view text, const std::vector<std::string>& folders) {
  const std::string_view content = trim(text);
  if (content.starts_with('{')) return read_json_lines(text);
  if (content.starts_with('[') && trim(content.substr(1)).starts_with('{'))
    return read_json_list(text);
  return read_delimited(text, folders);
}

}  // namespace stoker::data

#include "data/catalog/table.h"

#include <algorithm>

#include "base/text.h"
#include "data/catalog/delimited_table.h"
#include "data/common/fail.h"
#include "data/formats/json.h"

namespace stoker::data {
namespace {

constexpr std::size_t kMostColumns = 1000;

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

BareNames bare_names_in(const Table& table, const std::vector<std::string>& folders) {
  constexpr std::size_t kRowsToSearch = 12;
  std::vector<Row> rows(std::min(kRowsToSearch, table.lines.size()));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const Table::Cells& cells : table.columns)
      rows[row].emplace_back(cells.text.at(row).bytes);
    if (find_path_cell(rows[row], {}) < rows[row].size()) return {};
  }
  return find_bare_names(rows, folders);
}

}  // namespace

void check_width(std::size_t columns) {
  if (columns > kMostColumns) fail("has more than the limit of {} columns", kMostColumns);
}

void refuse_for_lack_of_files() {
  fail(
      "lists no files; a manifest needs a column of paths that end in .wav, .jpg or the like, or "
      "of "
      "such files' names. If those lie elsewhere, say where with --root (or a Loader's root=)");
}

Table read_table(std::string_view text, const std::vector<std::string>& folders) {
  const std::string_view content = trim(text);
  const bool is_list = content.starts_with('[') && trim(content.substr(1)).starts_with('{');
  if (!is_list && !content.starts_with('{')) return read_delimited(text, folders);
  Table table = is_list ? read_json_list(text) : read_json_lines(text);
  table.bare = bare_names_in(table, folders);
  return table;
}

}  // namespace stoker::data

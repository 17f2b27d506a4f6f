#include "data/catalog/column_types.h"

#include <charconv>
#include <limits>
#include <map>

#include "base/text.h"
#include "data/common/bytes.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

bool means_missing(std::string_view cell) {
  return is_one_of(cell, {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"});
}

// 007 is a name, and so is a run of digits too long for an integer.
bool is_identifier(std::string_view cell) {
  return cell.size() > 1 && cell.find_first_not_of("0123456789") == std::string_view::npos &&
         (cell[0] == '0' || !parse_integer<std::int64_t>(cell));
}

// Each of these appends a cell's value to `out`, or returns false.
bool append_integer(std::string_view cell, std::string& out) {
  const auto number = parse_integer<std::int64_t>(cell.substr(cell.starts_with('+') ? 1 : 0));
  if (number) out += bytes_of(*number);
  return number.has_value();
}

bool append_real(std::string_view cell, std::string& out) {
  double number = std::numeric_limits<double>::quiet_NaN();
  if (!means_missing(cell)) {
    const char* end = cell.data() + cell.size();
    const auto result = std::from_chars(cell.data() + (cell.starts_with('+') ? 1 : 0), end, number);
    if (result.ec != std::errc() || result.ptr != end) return false;
  }
  out += bytes_of(number);
  return true;
}

bool append_comma_real(std::string_view cell, std::string& out) {
  std::string dotted(cell);
  std::replace(dotted.begin(), dotted.end(), ',', '.');
  return !contains(cell, ".") && append_real(dotted, out);
}

bool append_boolean(std::string_view cell, std::string& out) {
  const std::string word = lower_case(cell);
  out += static_cast<char>(word == "true");
  return word == "true" || word == "false";
}

using Append = bool (*)(std::string_view, std::string&);

bool append_list(std::string_view cell, Append append, std::string& out) {
  if (!cell.starts_with('[') || !cell.ends_with(']')) return false;
  const std::string_view inside = trim(cell.substr(1, cell.size() - 2));
  if (inside.empty()) return true;
  for (const std::string_view item : split(inside, ',')) {
    if (!append(trim(item), out)) return false;
  }
  return true;
}

std::optional<Column> convert_column(const Column& text, Type type, bool lists, Append append) {
  Column column{.name = text.name, .type = type, .holds_lists = lists};
  bool has_value = false;
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    const std::string_view cell = text.at(row).bytes;
    if (lists ? !append_list(cell, append, column.bytes) : !append(cell, column.bytes))
      return std::nullopt;
    has_value |= !means_missing(cell);
    column.ends.push_back(column.bytes.size());
  }
  if (!has_value) return std::nullopt;
  return column;
}

std::optional<Column> as_numbers(const Table& table, const Column& text) {
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    if (is_identifier(text.at(row).bytes)) return std::nullopt;
  }
  for (const bool lists : {false, true}) {
    if (auto column = convert_column(text, Type::Int64, lists, append_integer)) return column;
    if (auto column = convert_column(text, Type::Float64, lists, append_real)) return column;
  }
  if (auto column = convert_column(text, Type::Bool, false, append_boolean)) return column;
  if (!table.has_decimal_commas) return std::nullopt;
  return convert_column(text, Type::Float64, false, append_comma_real);
}

}  // namespace

Column typed_column(const Table& table, const Table::Cells& cells) {
  if (cells.has_strings) return cells.text;
  std::optional<Column> numbers = as_numbers(table, cells.text);
  return numbers ? std::move(*numbers) : Column(cells.text);
}

Column label_column(const Table& table, const Table::Cells& cells,
                    std::vector<std::string>& classes) {
  const Column& text = cells.text;
  std::map<std::string_view, std::int64_t> numbering;
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    const std::string_view cell = text.at(row).bytes;
    if (means_missing(cell))
      fail("line {} has no {}{}", table.lines[row], text.name,
           cell.empty() ? "" : fmt::format(", only \"{}\"", cell));
    numbering[cell] = 0;
  }
  if (auto numbers = convert_column(text, Type::Int64, false, append_integer)) return *numbers;
  if (auto numbers = as_numbers(table, text)) return *numbers;
  if (cells.has_lists) return text;
  for (auto& [name, number] : numbering) {
    number = classes.size();
    classes.emplace_back(name);
  }
  Column labels{.name = text.name};
  for (std::size_t row = 0; row < text.ends.size(); ++row)
    labels.add(bytes_of(numbering[text.at(row).bytes]));
  return labels;
}

}  // namespace stoker::data

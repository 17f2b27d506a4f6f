#include "data/catalog/numbers.h"

#include <charconv>
#include <limits>

#include "base/text.h"
#include "data/catalog/separators.h"
#include "data/common/bytes.h"
#include "data/common/lists.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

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

}  // namespace

bool means_missing(std::string_view cell) {
  return is_one_of(cell, {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"});
}

bool looks_numeric(std::string_view cell) {
  return cell.find_first_not_of("0123456789+-., \u00A0\u202F") == std::string_view::npos &&
         cell.find_first_of("0123456789") != std::string_view::npos;
}

bool is_plain_number(std::string_view cell) {
  std::string number;
  return !cell.empty() && append_real(cell, number);
}

std::optional<Column> as_integers(const Column& text) {
  return convert_column(text, Type::Int64, false, append_integer);
}

std::optional<Column> as_numbers(const Table& table, const Column& text) {
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    if (is_identifier(text.at(row).bytes)) return std::nullopt;
  }
  if (auto column = as_integers(text)) return column;
  const std::optional<Column> respelled = with_plain_separators(table, text);
  const Column& plain = respelled ? *respelled : text;
  for (const bool lists : {false, true}) {
    if (auto column = convert_column(plain, Type::Int64, lists, append_integer)) return column;
    if (auto column = convert_column(plain, Type::Float64, lists, append_real)) return column;
  }
  return convert_column(text, Type::Bool, false, append_boolean);
}

}  // namespace stoker::data

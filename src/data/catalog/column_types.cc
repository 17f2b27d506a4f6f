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

template <typename Test>
std::size_t count_cells(const Column& text, const Test& test) {
  std::size_t count = 0;
  for (std::size_t row = 0; row < text.ends.size(); ++row)
    count += test(text.at(row).bytes) ? 1 : 0;
  return count;
}

bool looks_numeric(std::string_view cell) {
  return cell.find_first_not_of("0123456789+-., \u00A0\u202F") == std::string_view::npos &&
         cell.find_first_of("0123456789") != std::string_view::npos;
}

// Beside a column of 1,5 and 2,25, a column of 1.200 and 45.000 is likely in thousands.
void refuse_thousands_points(const Table& table, const Column& text) {
  const auto has_point = [](std::string_view cell) { return contains(cell, "."); };
  const auto is_grouped = [](std::string_view cell) {
    return cell.size() > 4 && cell.size() < 9 && cell[0] != '0' && cell[cell.size() - 4] == '.';
  };
  const std::size_t grouped = count_cells(text, is_grouped);
  if (grouped == 0 || grouped != count_cells(text, has_point)) return;
  for (const Table::Cells& other : table.columns) {
    if (contains(other.text.bytes, ",") &&
        convert_column(other.text, Type::Float64, false, append_comma_real))
      fail(
          "column {} has decimal commas, so the points in column {} may mark thousands; save the "
          "numbers without separators, and with decimal points",
          other.text.name, text.name);
  }
}

std::optional<Column> as_numbers(const Table& table, const Column& text) {
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    if (is_identifier(text.at(row).bytes)) return std::nullopt;
  }
  for (const bool lists : {false, true}) {
    if (auto column = convert_column(text, Type::Int64, lists, append_integer)) return column;
    if (auto column = convert_column(text, Type::Float64, lists, append_real)) {
      refuse_thousands_points(table, text);
      return column;
    }
  }
  if (auto column = convert_column(text, Type::Bool, false, append_boolean)) return column;
  if (!table.has_decimal_commas) return std::nullopt;
  return convert_column(text, Type::Float64, false, append_comma_real);
}

// One stray cell changes what a whole column means.
void note_stray_cell(const Table& table, const Column& text, std::string_view read_as,
                     Catalog& catalog) {
  if (2 * count_cells(text, looks_numeric) <= text.ends.size()) return;
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    const std::string_view cell = text.at(row).bytes;
    if (std::string number; append_real(cell, number)) continue;
    catalog.notes.push_back(fmt::format("column {} is read as {}, not numbers: line {} has \"{}\"",
                                        text.name, read_as, table.lines[row], shorten(cell, 40)));
    return;
  }
}

void note_lookalike_classes(Catalog& catalog) {
  std::map<std::string, std::string_view> spellings;
  for (const std::string& name : catalog.classes) {
    std::string plain = lower_case(in_form(UnicodeForm::Composed, name));
    std::erase_if(plain, [](char c) { return contains(" ._", {&c, 1}); });
    const auto [known, is_new] = spellings.emplace(plain, name);
    if (!is_new)
      return catalog.notes.push_back(fmt::format(
          "\"{}\" and \"{}\" are two classes{}", known->second, name,
          in_form(UnicodeForm::Composed, known->second) == in_form(UnicodeForm::Composed, name)
              ? ", since they are in different Unicode forms"
              : ""));
  }
}

Column number_classes(const Column& text, std::vector<std::string>& classes) {
  std::map<std::string_view, std::int64_t> numbering;
  for (std::size_t row = 0; row < text.ends.size(); ++row) numbering[text.at(row).bytes] = 0;
  for (auto& [name, number] : numbering) {
    number = classes.size();
    classes.emplace_back(name);
  }
  Column labels{.name = text.name};
  for (std::size_t row = 0; row < text.ends.size(); ++row)
    labels.add(bytes_of(numbering[text.at(row).bytes]));
  return labels;
}

}  // namespace

void add_typed_column(const Table& table, const Table::Cells& cells, Catalog& catalog) {
  std::optional<Column> numbers = cells.has_strings ? std::nullopt : as_numbers(table, cells.text);
  if (!numbers) note_stray_cell(table, cells.text, "text", catalog);
  catalog.columns.push_back(numbers ? std::move(*numbers) : Column(cells.text));
}

void add_label_column(const Table& table, const Table::Cells& cells, Catalog& catalog) {
  const Column& text = cells.text;
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    const std::string_view cell = text.at(row).bytes;
    if (means_missing(cell))
      fail("line {} has no {}{}", table.lines[row], text.name,
           cell.empty() ? "" : fmt::format(", only \"{}\"", cell));
  }
  std::optional<Column> labels = convert_column(text, Type::Int64, false, append_integer);
  if (!labels) labels = as_numbers(table, text);
  if (!labels && cells.has_lists) labels = text;
  if (!labels) {
    labels = number_classes(text, catalog.classes);
    note_stray_cell(table, text, "names of classes", catalog);
    note_lookalike_classes(catalog);
  }
  catalog.columns.push_back(std::move(*labels));
}

}  // namespace stoker::data

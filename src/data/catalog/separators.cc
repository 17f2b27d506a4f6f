#include "data/catalog/separators.h"

#include <algorithm>

#include "base/text.h"
#include "data/catalog/numbers.h"
#include "data/common/fail.h"

namespace stoker::data {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_in_thousands(std::string_view number, char mark) {
  const std::vector<std::string_view> groups = split(number, mark);
  return groups.size() > 1 && is_digits(groups[0]) && groups[0].size() <= 3 &&
         groups[0][0] != '0' && std::all_of(groups.begin() + 1, groups.end(), [](auto group) {
           return group.size() == 3 && is_digits(group);
         });
}

char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

// What a column's cells show.
struct Marks {
  bool is_numeric = true;
  bool has_whole = false;
  // A mark that some cell can have for nothing else.
  std::string decimal;
  std::string thousands;
  // A cell such as 1.500 that allows both readings; by choice one that ends in a zero.
  std::optional<std::size_t> unclear_row;
  char unclear_mark = '\0';

  void include(std::string_view cell, std::size_t row) {
    if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
    const std::size_t last = cell.find_last_of(".,");
    if (last == std::string_view::npos) {
      has_whole = true;
      is_numeric &= is_plain_number(cell);
      return;
    }
    const char mark = cell[last];
    const std::string_view whole = cell.substr(0, last);
    const std::string_view fraction = cell.substr(last + 1);
    if (whole.empty() || is_digits(whole)) {
      if (fraction.size() != 3 || !is_in_thousands(cell, mark)) {
        is_numeric &= is_plain_number(fraction) || fraction.empty();
        note(decimal, mark);
      } else if (!unclear_row || cell.ends_with('0')) {
        std::tie(unclear_row, unclear_mark) = std::pair(row, mark);
      }
    } else if (is_in_thousands(whole, other_mark(mark)) && is_digits(fraction)) {
      note(decimal, mark);
      note(thousands, other_mark(mark));
    } else {
      is_numeric &= is_in_thousands(cell, mark);
      note(thousands, mark);
    }
  }

  static void note(std::string& marks, char mark) {
    if (marks.find(mark) == std::string::npos) marks += mark;
  }
};

Marks find_marks(const Column& text) {
  Marks marks;
  for (std::size_t row = 0; row < text.ends.size() && marks.is_numeric; ++row) {
    if (const std::string_view cell = text.at(row).bytes; !means_missing(cell))
      marks.include(cell, row);
  }
  return marks;
}

bool table_has_decimal(const Table& table, char mark) {
  return std::any_of(table.columns.begin(), table.columns.end(), [&](const Table::Cells& cells) {
    const Marks marks = find_marks(cells.text);
    return marks.is_numeric && marks.decimal == std::string{mark};
  });
}

// For a column in which every marked cell is like 1.500.
bool unclear_mark_is_decimal(const Table& table, const Column& text, const Marks& marks) {
  const char mark = marks.unclear_mark;
  // No program writes 12 and 1.500 for two measurements.
  if (marks.has_whole && text.at(*marks.unclear_row).bytes.ends_with('0')) return false;
  if (table_has_decimal(table, mark)) return true;
  // Semicolons delimit where the comma is taken.
  return mark == (table.delimiter == ';' ? ',' : '.') &&
         !table_has_decimal(table, other_mark(mark));
}

Column respell(const Column& text, char decimal) {
  Column plain{.name = text.name, .kind = Kind::Text};
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    std::string cell(text.at(row).bytes);
    std::erase(cell, other_mark(decimal));
    std::replace(cell.begin(), cell.end(), decimal, '.');
    plain.add(cell);
  }
  return plain;
}

}  // namespace

std::optional<Column> with_plain_separators(const Table& table, const Column& text) {
  if (table.delimiter == '\0') return std::nullopt;
  const Marks marks = find_marks(text);
  if (!marks.is_numeric || marks.decimal.size() > 1 || marks.thousands.size() > 1 ||
      (marks.decimal == marks.thousands && !marks.decimal.empty()))
    return std::nullopt;

  char decimal = !marks.decimal.empty()     ? marks.decimal[0]
                 : !marks.thousands.empty() ? other_mark(marks.thousands[0])
                                            : marks.unclear_mark;
  // Elsewhere 1,5 and 100,250 are as likely to be lists, and they stay as they were typed.
  if (decimal == '\0' || (table.delimiter != ';' && marks.thousands.empty() && decimal == ','))
    return std::nullopt;
  const bool has_only_unclear = marks.decimal.empty() && marks.thousands.empty();
  if (has_only_unclear && !unclear_mark_is_decimal(table, text, marks)) {
    const std::size_t row = marks.unclear_row.value_or(0);
    fail(
        "line {} has \"{}\" in column {}, where the {} may mark thousands or decimals; save the "
        "numbers with nothing between thousands, and with decimal points",
        table.lines[row], text.at(row).bytes, text.name, decimal == '.' ? "point" : "comma");
  }
  if (decimal == '.' && !contains(text.bytes, ",")) return std::nullopt;
  return respell(text, decimal);
}

}  // namespace stoker::data

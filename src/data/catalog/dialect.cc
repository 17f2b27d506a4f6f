#include "data/catalog/dialect.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace stoker::data {
namespace {

constexpr std::size_t kRowsToJudgeBy = 30;
constexpr std::size_t kRowsToSearchBy = 12;

// With commas and semicolons, quoting is the standard. Elsewhere a quotation mark is often text.
constexpr std::array<Dialect, 8> kDialects = {{{',', true},
                                               {'\t', false},
                                               {'\t', true},
                                               {';', true},
                                               {'|', false},
                                               {'|', true},
                                               {' ', false},
                                               {' ', true}}};

struct FirstRows {
  std::vector<Row> rows;
  bool is_broken = false;
};

FirstRows first_rows(std::string_view text, Dialect dialect, std::size_t most) {
  DelimitedText reader(text, dialect);
  FirstRows first;
  try {
    for (Row row; first.rows.size() < most && reader.next_row(row);) first.rows.push_back(row);
  } catch (const Error&) {
    first.is_broken = true;  // If it wins, the reading proper reports the fault.
  }
  return first;
}

int score_paths(const std::vector<Row>& rows, const std::vector<std::string>& folders) {
  int score = 0;
  for (const Row& row : rows) {
    const bool found = std::any_of(row.begin(), row.end(), [&](const std::string& cell) {
      return looks_like_path(cell) && std::any_of(folders.begin(), folders.end(), [&](auto& in) {
               return !find_listed_file(in, cell).empty();
             });
    });
    const bool is_listed = std::any_of(row.begin(), row.end(), looks_like_path);
    score += (found ? 4 : 0) + (!is_listed ? 0 : row.size() > 1 ? 2 : 1);
  }
  return score;
}

ManifestForm find_delimiter(std::string_view text, const std::vector<std::string>& folders) {
  ManifestForm best;
  int best_score = 0;
  bool lists_paths = false;
  for (const Dialect dialect : kDialects) {
    const FirstRows first = first_rows(text, dialect, kRowsToJudgeBy);
    const int paths = score_paths(first.rows, folders);
    lists_paths |= paths > 0;
    const int score = paths + (first.is_broken ? 1 : 0);
    if (score > best_score) std::tie(best.dialect, best_score) = std::pair(dialect, score);
  }
  if (lists_paths) return best;
  std::vector<Row> searched;
  for (const Dialect dialect : kDialects) {
    std::vector<Row> rows = first_rows(text, dialect, kRowsToSearchBy).rows;
    if (rows == searched) continue;
    BareNames bare = find_bare_names(rows, folders);
    if (bare.rows_found() > best.bare.rows_found()) best = {dialect, std::move(bare)};
    searched = std::move(rows);
  }
  return best;
}

// What comes of reading the whole text in one dialect, from its first row with a path.
struct Reading {
  std::size_t rows = 0;
  bool is_even = true;
  bool has_bare_quotes = false;
  bool has_doubled_quotes = false;
};

Reading try_reading(std::string_view text, Dialect dialect, const BareNames& bare) {
  DelimitedText reader(text, dialect);
  Reading reading;
  std::size_t width = 0;
  try {
    for (Row row; reader.next_row(row);) {
      if (row[0].starts_with('#') || (width == 0 && find_path_cell(row, bare) == row.size()))
        continue;
      while (dialect.delimiter == ' ' && row.back().empty()) row.pop_back();
      if (reading.rows++ == 0) width = row.size();
      reading.is_even &= row.size() == width;
    }
  } catch (const Error&) {
    return {.is_even = false, .has_bare_quotes = true};
  }
  reading.has_bare_quotes = reader.met_bare_quotes();
  reading.has_doubled_quotes = reader.met_doubled_quotes();
  return reading;
}

}  // namespace

ManifestForm find_form(std::string_view text, const std::vector<std::string>& folders) {
  ManifestForm form = find_delimiter(text, folders);
  Dialect& dialect = form.dialect;
  const bool is_spaced = dialect.delimiter == ' ';
  const bool may_be_quoted = !dialect.quotes_wrap_cells && contains(text, "\"");
  if (!may_be_quoted && !is_spaced) return form;
  const Reading found = try_reading(text, dialect, form.bare);
  form.has_even_rows = found.is_even;
  if (!may_be_quoted) return form;

  // Quotation marks wrap cells only if a CSV writer could have put them all, and had cause to.
  const Reading quoted = try_reading(text, {dialect.delimiter, true}, form.bare);
  if (quoted.has_bare_quotes || !quoted.is_even) return form;
  const bool has_cause = is_spaced || quoted.has_doubled_quotes;
  if (!found.is_even || (has_cause && quoted.rows == found.rows))
    dialect.quotes_wrap_cells = form.has_even_rows = true;
  return form;
}

}  // namespace stoker::data

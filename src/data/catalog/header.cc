#include "data/catalog/header.h"

#include <algorithm>

#include "base/text.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// As a.aiff and clips/0001 are, though Stoker cannot read them; but not audio.path or sheet.xlsx.
bool may_be_listed_file(std::string_view cell) {
  const std::string extension = lower_case(extension_of(cell));
  if (is_one_of(extension, {"path", "name", "file", "id", "url", "csv", "tsv", "xls", "xlsx"}))
    return false;
  const bool has_suffix = !extension.empty() && extension.size() <= 5 && !is_digit(extension[0]) &&
                          !contains(extension, " ");
  return has_suffix || (contains(cell, "/") && !contains(cell, " ") &&
                        std::any_of(cell.begin(), cell.end(), is_digit));
}

bool names_paths(std::string_view cell) {
  if (may_be_listed_file(cell) || std::count_if(cell.begin(), cell.end(), is_digit) > 1)
    return false;
  const std::string lower = lower_case(cell);
  const auto words = {"path", "file", "name", "wav", "audio", "image", "img", "utt", "key", "clip"};
  return lower.starts_with("id") || lower.ends_with("id") ||
         std::any_of(words.begin(), words.end(), [&](auto word) { return contains(lower, word); });
}

// pandas writes 0, 1, 2 over columns that have no names.
bool counts_columns(const Row& row) {
  const std::size_t first = row[0].empty() ? 1 : 0;
  for (std::size_t column = first; column < row.size(); ++column) {
    if (row[column] != std::to_string(column - first)) return false;
  }
  return true;
}

bool fits(const Row& row, const FirstRow& first) {
  return filled_width(row) >= filled_width(first.row.cells) && !row[first.path].empty();
}

// A row of data with a bad path shows itself by its numbers, its sentences or its file.
bool could_be_header(const Row& row, const FirstRow& first) {
  const std::string& path = row[first.path];
  const auto is_value = [](const std::string& cell) {
    return (!cell.empty() && cell.find_first_not_of("0123456789.-") == std::string::npos) ||
           words(cell).size() > 4;
  };
  return !may_be_listed_file(path) && !first.bare &&
         std::count_if(path.begin(), path.end(), is_digit) <= 1 &&
         std::none_of(row.begin(), row.end(), is_value);
}

// A line of words after a path is split as the header over it is not.
bool heads_words(const Row& row, const FirstRow& first) {
  return filled_width(row) > first.path + 1 && names_paths(row[first.path]);
}

}  // namespace

std::size_t filled_width(const Row& row) {
  return row.rend() - std::find_if(row.rbegin(), row.rend(), [](auto& c) { return !c.empty(); });
}

bool FirstRow::is_comment(const Row& other) const {
  if (!other[0].starts_with('#') || find_path_cell(other, bare) < other.size()) return false;
  // In a column of ids such as #1 and #2, the mark starts no comment.
  const bool is_prose = other[0] == "#" || other[0].starts_with("# ") || other[0].starts_with("##");
  if (filled_width(other) == 1) return is_prose || !row.cells[0].starts_with('#');
  if (other.size() != row.cells.size()) return is_prose || other.size() > row.cells.size();
  return is_prose && !other[path].empty();
}

bool is_surely_header(const Row& row, std::size_t path) {
  const auto is_usual_name = [](const std::string& cell) {
    return is_one_of(lower_case(cell), {"label", "class", "category", "target", "duration", "id"});
  };
  return names_paths(row[path]) || counts_columns(row) ||
         (!may_be_listed_file(row[path]) && std::any_of(row.begin(), row.end(), is_usual_name));
}

void refuse_row(const NumberedRow& row, std::size_t path) {
  const bool has_cell = path < row.cells.size() && !row.cells[path].empty();
  fail(
      "line {} has {} where the other rows name a file that Stoker reads; mend or remove that row, "
      "or if it is a header, call that column \"path\"",
      row.line, has_cell ? fmt::format("\"{}\"", shorten(row.cells[path], 60)) : "nothing");
}

std::optional<std::size_t> find_header(std::span<const NumberedRow> above, const FirstRow& first) {
  std::optional<std::size_t> sure;
  std::optional<std::size_t> last;
  for (std::size_t at = 0; at < above.size(); ++at) {
    const Row& row = above[at].cells;
    const bool is_comment = first.is_comment(row);
    if (!is_comment) last = at;
    const bool fits_it = fits(row, first) || (!is_comment && heads_words(row, first));
    if (fits_it && is_surely_header(row, first.path) && !(sure && is_comment)) sure = at;
  }
  std::optional<std::size_t> header = sure;
  if (!sure && last && fits(above[*last].cells, first) &&
      could_be_header(above[*last].cells, first))
    header = last;

  const std::size_t width = filled_width(first.row.cells);
  for (std::size_t at = above.size(); at-- > 0;) {
    const Row& row = above[at].cells;
    if (at == header || first.is_comment(row)) continue;
    const bool has_file = first.path < row.size() && may_be_listed_file(row[first.path]);
    const bool is_title = !header
                              ? filled_width(row) == 1 && width > 1
                              : at < *header && (sure || filled_width(row) < std::max(width, 2UL));
    if (!is_title || has_file) refuse_row(above[at], first.path);
  }
  return header;
}

bool names_transcripts(std::string_view column) {
  const std::string lower = lower_case(column);
  return is_one_of(lower,
                   {"text", "txt", "sentence", "caption", "words", "wrd", "word", "prompt"}) ||
         lower.ends_with("_text") || lower.ends_with("transcript") ||
         lower.ends_with("transcription") || lower.ends_with("translation");
}

}  // namespace stoker::data

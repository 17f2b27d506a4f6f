#include "data/formats/delimited.h"

#include <algorithm>

#include "base/text.h"
#include "data/common/fail.h"

namespace stoker::data {

bool DelimitedText::ends_cell(char c, bool is_last) const {
  const char delimiter = dialect_.delimiter;
  return c == '\n' || c == '\r' ||
         (!is_last && (c == delimiter || (delimiter == ' ' && c == '\t')));
}

void DelimitedText::skip_blanks(std::string_view& text) const {
  while (text.starts_with(' ') || (dialect_.delimiter != '\t' && text.starts_with('\t')))
    text.remove_prefix(1);
}

// False if more follows the closing mark, as in a transcript that merely starts with a quotation.
bool DelimitedText::take_quoted(std::string& cell, bool is_last) {
  std::string_view rest = rest_.substr(1);
  while (true) {
    const std::size_t stop = rest.find('"');
    if (stop == std::string_view::npos) fail("line {} opens a quotation that never closes", line_);
    cell += rest.substr(0, stop);
    rest.remove_prefix(stop + 1);
    if (!rest.starts_with('"')) break;
    cell += '"';
    rest.remove_prefix(1);
  }
  if (dialect_.delimiter != ' ' || is_last) skip_blanks(rest);
  if (!rest.empty() && !ends_cell(rest.front(), is_last)) return false;
  met_doubled_quotes_ |= contains(cell, "\"");
  line_ += std::count(cell.begin(), cell.end(), '\n');
  for (std::size_t at = 0; (at = cell.find("\r\n", at)) != std::string::npos;) cell.erase(at, 1);
  rest_ = rest;
  return true;
}

void DelimitedText::take_row(std::vector<std::string>& cells) {
  cells.clear();
  row_line_ = line_;
  while (true) {
    skip_blanks(rest_);
    std::string& cell = cells.emplace_back();
    const bool is_last = cells.size() == dialect_.most_cells;
    if (!dialect_.quotes_wrap_cells || !rest_.starts_with('"') || !take_quoted(cell, is_last)) {
      const std::size_t length =
          std::find_if(rest_.begin(), rest_.end(), [&](char c) { return ends_cell(c, is_last); }) -
          rest_.begin();
      cell = trim(rest_.substr(0, length));
      rest_.remove_prefix(length);
      met_bare_quotes_ |= contains(cell, "\"");
    }
    if (rest_.empty()) return;
    const bool ends_row = rest_.front() == '\n' || rest_.front() == '\r';
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    if (ends_row) break;
  }
  ++line_;
}

bool DelimitedText::next_row(std::vector<std::string>& cells) {
  while (!rest_.empty()) {
    take_row(cells);
    if (std::any_of(cells.begin(), cells.end(), [](const auto& cell) { return !cell.empty(); }))
      return true;
  }
  return false;
}

}  // namespace stoker::data

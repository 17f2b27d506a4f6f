#include "data/formats/delimited.h"

#include <algorithm>

#include "base/text.h"
#include "data/common/fail.h"

namespace stoker::data {

bool DelimitedText::ends_cell(char c) const {
  return c == delimiter_ || c == '\n' || c == '\r' || (delimiter_ == ' ' && c == '\t');
}

void DelimitedText::skip_blanks(std::string_view& text) const {
  while (text.starts_with(' ') || (delimiter_ != '\t' && text.starts_with('\t')))
    text.remove_prefix(1);
}

// Transcripts in tab- or bar-separated files often start with a quotation mark that quotes nothing.
// There a quoted cell must end on its own line, so that it cannot swallow the rows after it.
bool DelimitedText::take_quoted(std::string& cell) {
  const bool may_span_lines = delimiter_ == ',' || delimiter_ == ';';
  std::string_view rest = rest_.substr(1);
  while (true) {
    const std::size_t stop = rest.find_first_of(may_span_lines ? "\"" : "\"\r\n");
    if (stop == std::string_view::npos && may_span_lines)
      fail("line {} opens a quotation that never closes", line_);
    if (stop == std::string_view::npos || rest[stop] != '"') return false;
    cell += rest.substr(0, stop);
    rest.remove_prefix(stop + 1);
    if (!rest.starts_with('"')) break;
    cell += '"';
    rest.remove_prefix(1);
  }
  if (delimiter_ != ' ') skip_blanks(rest);
  if (!rest.empty() && !ends_cell(rest.front())) return false;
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
    if (!rest_.starts_with('"') || !take_quoted(cell)) {
      const std::size_t length =
          std::find_if(rest_.begin(), rest_.end(), [&](char c) { return ends_cell(c); }) -
          rest_.begin();
      cell = trim(rest_.substr(0, length));
      rest_.remove_prefix(length);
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

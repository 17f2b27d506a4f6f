#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace stoker::data {

// Reads CSV and its relatives row by row. A space as the delimiter means any run of blanks.
class DelimitedText {
 public:
  DelimitedText(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  // Passes over empty rows. Blanks around a cell are dropped. False at the end.
  bool next_row(std::vector<std::string>& cells);
  // The line on which that row began.
  std::size_t line() const { return row_line_; }

 private:
  bool ends_cell(char c) const;
  void skip_blanks(std::string_view& text) const;
  bool take_quoted(std::string& cell);
  void take_row(std::vector<std::string>& cells);

  std::string_view rest_;
  char delimiter_;
  std::size_t line_ = 1;
  std::size_t row_line_ = 1;
};

}  // namespace stoker::data

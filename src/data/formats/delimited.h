#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stoker::data {

struct Dialect {
  char delimiter = ',';  // A space means any run of blanks.
  bool quotes_wrap_cells = true;
  std::size_t most_cells = SIZE_MAX;  // The last of them takes the rest of its line.
};

// Reads CSV and its relatives row by row.
class DelimitedText {
 public:
  DelimitedText(std::string_view text, Dialect dialect) : rest_(text), dialect_(dialect) {}

  // Passes over empty rows. Blanks around a cell are dropped. False at the end.
  bool next_row(std::vector<std::string>& cells);
  // The line on which that row began.
  std::size_t line() const { return row_line_; }
  // Whether a quotation mark so far wrapped no cell, as none does in a CSV writer's file.
  bool met_bare_quotes() const { return met_bare_quotes_; }
  bool met_doubled_quotes() const { return met_doubled_quotes_; }

 private:
  bool ends_cell(char c, bool is_last) const;
  void skip_blanks(std::string_view& text) const;
  bool take_quoted(std::string& cell, bool is_last);
  void take_row(std::vector<std::string>& cells);

  std::string_view rest_;
  Dialect dialect_;
  std::size_t line_ = 1;
  std::size_t row_line_ = 1;
  bool met_bare_quotes_ = false;
  bool met_doubled_quotes_ = false;
};

}  // namespace stoker::data

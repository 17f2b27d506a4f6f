#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace stoker::probe::python {

// Maps a code object's instructions to source lines.
class LineTable {
 public:
  LineTable() = default;
  // `bytes` is co_linetable, whose format changed after 3.10.
  LineTable(std::string_view bytes, int first_line, int python_minor);

  // For an instruction without a line of its own, the line before it. -1 past the end.
  int line_of(std::int64_t instruction) const;

 private:
  struct Range {
    std::int64_t end;
    int line;
  };

  void read_pairs(std::string_view bytes, unsigned line);
  void read_locations(std::string_view bytes, unsigned line);
  void extend(std::int64_t instructions, unsigned line);

  std::vector<Range> ranges_;
};

}  // namespace stoker::probe::python

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/catalog/listed_files.h"

namespace stoker::data {

// A manifest's cells, before their meaning is known.
struct Table {
  struct Cells {
    Column text{.kind = Kind::Text};
    // What JSON says of them. In CSV all is untyped.
    bool has_strings = false;
    bool has_lists = false;
    bool is_transcript = false;
  };

  std::vector<Cells> columns;
  std::vector<std::uint32_t> lines;  // Of each row.
  bool has_names = true;
  char delimiter = '\0';  // None in JSON.
  BareNames bare;
  std::vector<std::string> notes;
};

// Where the paths exist in one of `folders`, that helps to tell the delimiter.
Table read_table(std::string_view text, const std::vector<std::string>& folders);

void check_width(std::size_t columns);
[[noreturn]] void refuse_for_lack_of_files();

}  // namespace stoker::data

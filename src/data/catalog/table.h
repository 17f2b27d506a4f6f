#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/catalog/catalog.h"

namespace stoker::data {

// A manifest's cells, before their meaning is known.
struct Table {
  struct Cells {
    Column text{.kind = Kind::Text};
    // What JSON says of them. In CSV all is untyped.
    bool has_strings = false;
    bool has_lists = false;
  };

  std::vector<Cells> columns;
  std::vector<std::uint32_t> lines;  // Of each row.
  bool has_names = true;
  bool has_decimal_commas = false;
  std::vector<std::string> notes;
};

// Whether a cell ends as a media file's name does, be it of a kind that Stoker reads or not.
bool looks_like_path(std::string_view cell);

// The file that `cell` names under `folder`, allowing for Windows separators and either
// Unicode form; or empty.
std::string find_listed_file(const std::string& folder, std::string_view cell);

// Where the paths exist in one of `folders`, that helps to tell the delimiter.
Table read_table(std::string_view text, const std::vector<std::string>& folders);

}  // namespace stoker::data

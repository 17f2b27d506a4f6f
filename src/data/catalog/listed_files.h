#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/catalog/catalog.h"

// How a manifest's cells name files.
namespace stoker::data {

using Row = std::vector<std::string>;

// Whether a cell ends as a media file's name does, be it of a kind that Stoker reads or not.
bool looks_like_path(std::string_view cell);

// The file that `cell` names under `folder`, allowing for Windows separators and either
// Unicode form; or empty.
std::string find_listed_file(const std::string& folder, std::string_view cell);

// A column of names with no suffix, such as LJSpeech's LJ001-0001 for wavs/LJ001-0001.wav.
struct BareNames {
  struct Place {
    std::string folder;
    std::string suffix;  // With its dot.
    std::size_t rows_found = 0;
  };

  std::size_t column = 0;
  std::vector<Place> places;

  explicit operator bool() const { return !places.empty(); }
  std::size_t rows_found() const;
  bool names_a_file(std::string_view cell) const;
};

// Looks in each folder, and failing that in the folders within it.
BareNames find_bare_names(std::span<const Row> rows, const std::vector<std::string>& folders);

// The place of the cell that names a file, or the row's size if none does.
std::size_t find_path_cell(const Row& row, const BareNames& bare);

}  // namespace stoker::data

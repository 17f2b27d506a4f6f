#include "data/catalog/listed_files.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "data/common/fail.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

constexpr std::size_t kColumnsToSearch = 8;
constexpr std::size_t kMostEntriesToSearch = 200;

std::vector<std::string> folders_within(const std::string& folder) {
  std::vector<std::string> within;
  const std::vector<std::string> names = list_folder(folder);
  if (names.size() > kMostEntriesToSearch) return within;
  for (const std::string& name : names) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (!name.starts_with('.') && is_folder(path)) within.push_back(std::move(path));
  }
  return within;
}

BareNames search_column(std::span<const Row> rows, std::size_t column,
                        const std::vector<std::string>& folders) {
  std::set<std::string> names;
  for (const Row& row : rows) {
    if (column < row.size() && !row[column].empty()) names.insert(row[column]);
  }
  BareNames bare{column};
  for (const std::string& folder : folders) {
    for (const char* suffix :
         {".wav", ".flac", ".jpg", ".jpeg", ".png", ".npy", ".npz", ".WAV", ".JPG", ".JPEG"}) {
      const std::size_t found = std::count_if(names.begin(), names.end(), [&](auto& name) {
        return !find_listed_file(folder, name + suffix).empty();
      });
      // Some file systems ignore case.
      const bool is_known = std::any_of(bare.places.begin(), bare.places.end(), [&](auto& place) {
        return place.folder == folder && place.suffix == lower_case(suffix);
      });
      if (found > 0 && !is_known) bare.places.push_back({folder, suffix, found});
    }
  }
  return bare;
}

BareNames search_columns(std::span<const Row> rows, const std::vector<std::string>& folders) {
  BareNames best;
  for (std::size_t column = 0; column < kColumnsToSearch; ++column) {
    BareNames bare = search_column(rows, column, folders);
    if (bare.rows_found() > best.rows_found()) best = std::move(bare);
  }
  return best;
}

}  // namespace

bool looks_like_path(std::string_view cell) {
  const std::string_view extension = extension_of(cell);
  if (extension.size() < 2 || extension.size() > 4 || extension.size() + 1 == cell.size())
    return false;
  return format_for(extension) || nearest_format(extension);
}

std::string find_listed_file(const std::string& folder, std::string_view cell) {
  const auto is_there = [&](const std::string& name) {
    return exists(name.starts_with('/') ? name : fmt::format("{}/{}", folder, name));
  };
  std::string name(cell);
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (is_there(name)) return name;
    for (const UnicodeForm form : {UnicodeForm::Composed, UnicodeForm::Decomposed}) {
      if (!is_ascii(name) && is_there(in_form(form, name))) return in_form(form, name);
    }
    if (name.find('\\') == std::string::npos) break;
    std::replace(name.begin(), name.end(), '\\', '/');
  }
  return "";
}

std::size_t BareNames::rows_found() const {
  std::size_t most = 0;
  for (const Place& place : places) most = std::max(most, place.rows_found);
  return most;
}

bool BareNames::names_a_file(std::string_view cell) const {
  return std::any_of(places.begin(), places.end(), [&](const Place& place) {
    return !find_listed_file(place.folder, std::string(cell) + place.suffix).empty();
  });
}

BareNames find_bare_names(std::span<const Row> rows, const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    if (BareNames bare = search_columns(rows, {folder})) return bare;
    if (BareNames bare = search_columns(rows, folders_within(folder))) return bare;
  }
  return {};
}

std::size_t find_path_cell(const Row& row, const BareNames& bare) {
  if (!bare) return std::find_if(row.begin(), row.end(), looks_like_path) - row.begin();
  return bare.column < row.size() && bare.names_a_file(row[bare.column]) ? bare.column : row.size();
}

}  // namespace stoker::data

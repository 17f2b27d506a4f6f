#include "data/catalog/manifest.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "data/catalog/coco.h"
#include "data/catalog/column_types.h"
#include "data/catalog/segments.h"
#include "data/catalog/table.h"
#include "data/common/fail.h"
#include "data/common/files.h"
#include "data/common/lists.h"
#include "data/formats/signature.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

constexpr std::size_t kRowsToTry = 20;

struct PathColumn {
  const Column* cells;
  std::uint16_t root;
  std::string suffix;  // Where the cells have none.
  std::string field;   // Empty where the files' kind names it.
};

std::string_view read_listing(const std::string& path, Arena& arena) {
  constexpr std::uint64_t kHead = 512;
  if (const auto format = format_for(extension_of(path)); format && format != Format::Text)
    fail("is one data file; give its folder, or a manifest that lists it");
  const InputFile file(path);
  const std::string_view head = file.read(0, std::min(kHead, file.size()), arena);
  if (const std::string_view format = format_by_signature(head); !format.empty())
    fail(
        "is {}, which Stoker does not read; read it with its own library, and give the items to "
        "stoker.pack",
        format);
  if (is_one_of(extension_of(path), {"bin", "tokens", "tok"}))
    fail(
        "holds raw numbers; if they are tokens, give it as stoker.Tokens(path, dtype, length), or "
        "with --tokens DTYPE:LENGTH");
  return read_text(file.read_all(arena), arena);
}

// Judged by its first rows, so that one bad path is reported as that.
bool holds_paths(const Column& cells) {
  const std::size_t rows = std::min(kRowsToTry, cells.ends.size());
  std::size_t paths = 0;
  for (std::size_t row = 0; row < rows; ++row) paths += looks_like_path(cells.at(row).bytes);
  return paths > 0 && 2 * paths >= rows;
}

std::optional<std::string> folder_holding(const Column& cells,
                                          const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    for (const std::size_t row : spread_over(cells.ends.size(), kRowsToTry)) {
      const std::string_view cell = cells.at(row).bytes;
      if (looks_like_path(cell) && !find_listed_file(folder, cell).empty()) return folder;
    }
  }
  return std::nullopt;
}

// Each kind of file that the names have is a field, as files that share a key are in a folder.
std::vector<PathColumn> place_bare_names(const Table& table, Catalog& catalog) {
  std::vector<BareNames::Place> places = table.bare.places;
  // Beside train.csv, the folders train and test may well use the same names.
  const std::string_view own = file_name(catalog.origin);
  const auto is_elsewhere = [&](const BareNames::Place& place) {
    return !file_name(place.folder).starts_with(own.substr(0, own.find('.')));
  };
  if (!std::all_of(places.begin(), places.end(), is_elsewhere)) std::erase_if(places, is_elsewhere);

  std::vector<PathColumn> found;
  for (const BareNames::Place& place : places) {
    for (const PathColumn& earlier : found) {
      if (format_for(extension_of(earlier.suffix)) != format_for(extension_of(place.suffix)))
        continue;
      fail(
          "its names have no suffix, and could mean {}/*{} or {}/*{}; write the paths in full, or "
          "name the folder with --root (or a Loader's root=)",
          catalog.roots[earlier.root], earlier.suffix, place.folder, place.suffix);
    }
    found.push_back({&table.columns[table.bare.column].text,
                     static_cast<std::uint16_t>(catalog.roots.size()), place.suffix});
    catalog.roots.push_back(place.folder);
  }
  return found;
}

std::vector<PathColumn> find_path_columns(const Table& table,
                                          const std::vector<std::string>& folders,
                                          Catalog& catalog) {
  std::vector<PathColumn> found;
  const Column* missing = nullptr;
  for (const Table::Cells& cells : table.columns) {
    if (!holds_paths(cells.text)) continue;
    if (const auto folder = folder_holding(cells.text, folders)) {
      found.push_back({&cells.text, static_cast<std::uint16_t>(catalog.roots.size())});
      catalog.roots.push_back(*folder);
    } else {
      missing = &cells.text;
      catalog.notes.push_back(
          fmt::format("column {} is kept as text, since its files were not found", missing->name));
    }
  }
  if (found.empty() && missing == nullptr) refuse_for_lack_of_files();
  if (found.empty())
    fail("line {}: {} is not in {}; say where the files are with --root (or a Loader's root=)",
         table.lines[0], missing->at(0).bytes, join(folders, " or "));

  const auto kind = [](const PathColumn& column) {
    return default_field(extension_of(column.cells->at(0).bytes));
  };
  for (PathColumn& column : found) {
    const auto alike = [&](const PathColumn& other) { return kind(other) == kind(column); };
    if (std::count_if(found.begin(), found.end(), alike) > 1 ||
        std::any_of(table.columns.begin(), table.columns.end(), [&](const Table::Cells& other) {
          return &other.text != column.cells && other.text.name == kind(column);
        }))
      column.field = column.cells->name;
  }
  return found;
}

void add_listed_file(const PathColumn& column, std::size_t row, Catalog& catalog) {
  std::string name(column.cells->at(row).bytes);
  if (name.empty()) fail("has no {}", column.cells->name);
  name += column.suffix;
  if (contains(name, "\\") || !is_ascii(name)) {
    const std::string found = find_listed_file(catalog.roots[column.root], name);
    if (!found.empty()) name = found;
  }
  while (name.starts_with("./")) name.erase(0, 2);
  const std::string_view extension = extension_of(name);
  const std::optional<Format> format = format_for(extension);
  if (!format || name.find('\0') != std::string::npos)
    fail("\"{}\" is not an npy, npz, wav, flac, mp3, ogg, jpg, png, webp or txt file", name);
  const std::uint16_t role = catalog.role_number(
      {*format, column.field.empty() ? default_field(extension) : column.field});
  catalog.add_file(name, column.root).role = role;
}

// pandas writes its row numbers under no name.
bool is_clutter(const Table& table, const Column& cells) {
  if (!cells.name.empty() && !cells.name.starts_with("Unnamed: ")) return false;
  return cells.bytes.empty() ||
         (table.has_names && (&cells == &table.columns[0].text || !cells.name.empty()) &&
          !holds_paths(cells));
}

void name_columns(Table& table) {
  for (std::size_t index = table.columns.size(); index-- > 0;) {
    if ((table.bare && index == table.bare.column) || !is_clutter(table, table.columns[index].text))
      continue;
    table.columns.erase(table.columns.begin() + index);
    if (index < table.bare.column) --table.bare.column;
  }
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    Column& column = table.columns[index].text;
    if (column.name.empty()) column.name = fmt::format("column{}", index + 1);
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      if (table.columns[earlier].text.name == column.name) fail("has two columns {}", column.name);
    }
  }
}

}  // namespace

Catalog read_manifest(const std::string& path, const std::string& root) {
  if (!root.empty() && !is_folder(root)) fail("the root {} is not a folder", root);
  std::vector<std::string> folders = {resolved_path(root.empty() ? parent_folder(path) : root)};
  if (root.empty() && folders[0] != resolved_path(".")) folders.push_back(resolved_path("."));

  Arena arena;
  const std::string_view text = read_listing(path, arena);
  if (std::optional<Catalog> coco = read_coco(path, text, folders)) return std::move(*coco);
  Table table = read_table(text, folders);
  name_columns(table);
  Catalog catalog{.origin = path, .notes = table.notes};
  const std::vector<PathColumn> paths =
      table.bare ? place_bare_names(table, catalog) : find_path_columns(table, folders, catalog);
  for (std::size_t row = 0; row < table.lines.size(); ++row) {
    about(fmt::format("line {}", table.lines[row]), [&] {
      for (const PathColumn& column : paths) add_listed_file(column, row, catalog);
    });
    catalog.sample_ends.push_back(catalog.files.size());
  }

  std::vector<const Table::Cells*> others;
  const Table::Cells* first_paths = nullptr;
  for (const Table::Cells& cells : table.columns) {
    const auto is_it = [&](const PathColumn& column) { return column.cells == &cells.text; };
    if (std::none_of(paths.begin(), paths.end(), is_it)) others.push_back(&cells);
    if (is_it(paths[0])) first_paths = &cells;
  }
  add_columns(table, others, *first_paths, catalog);
  find_segments(table.lines, catalog);
  return catalog;
}

}  // namespace stoker::data

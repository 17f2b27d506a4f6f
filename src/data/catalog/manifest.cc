#include "data/catalog/manifest.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "data/catalog/column_types.h"
#include "data/catalog/table.h"
#include "data/common/fail.h"
#include "data/common/files.h"
#include "data/common/lists.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

constexpr std::size_t kRowsToTry = 20;

struct PathColumn {
  const Column* cells;
  std::uint16_t root;
  std::string field;  // Empty where the files' kind names it.
};

Table load_table(const std::string& path, const std::vector<std::string>& folders) {
  if (const auto format = format_for(extension_of(path)); format && format != Format::Text)
    fail("is one data file; give its folder, or a manifest that lists it");
  Arena arena;
  return read_table(read_text(InputFile(path).read_all(arena), arena), folders);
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
  if (found.empty() && missing == nullptr)
    fail("lists no files; a manifest needs a column of paths that end in .wav, .jpg or the like");
  if (found.empty())
    fail("line {}: {} is not in {}; say where the files are with --root", table.lines[0],
         missing->at(0).bytes, join(folders, " or "));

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
  if (contains(name, "\\") || !is_ascii(name)) {
    const std::string found = find_listed_file(catalog.roots[column.root], name);
    if (!found.empty()) name = found;
  }
  while (name.starts_with("./")) name.erase(0, 2);
  const std::string_view extension = extension_of(name);
  const std::optional<Format> format = format_for(extension);
  if (!format || name.find('\0') != std::string::npos)
    fail("\"{}\" is not an npy, npz, wav, flac, jpg, png or txt file", name);
  const std::uint16_t role = catalog.role_number(
      {*format, column.field.empty() ? default_field(extension) : column.field});
  catalog.add_file(name, column.root).role = role;
}

void name_columns(Table& table) {
  // pandas writes its row numbers under no name.
  std::erase_if(table.columns, [&](const Table::Cells& cells) {
    const bool unnamed = cells.text.name.empty() || cells.text.name.starts_with("Unnamed: ");
    return unnamed && (cells.text.bytes.empty() || (table.has_names && !holds_paths(cells.text)));
  });
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    Column& column = table.columns[index].text;
    if (column.name.empty()) column.name = fmt::format("column{}", index + 1);
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      if (table.columns[earlier].text.name == column.name) fail("has two columns {}", column.name);
    }
  }
}

// With no header, a single column beside the paths is the label, or the text if it has sentences.
void add_columns(const Table& table, const std::vector<const Table::Cells*>& others,
                 Catalog& catalog) {
  for (const Table::Cells* cells : others) {
    const Column& text = cells->text;
    const bool is_alone = !table.has_names && others.size() == 1;
    const bool has_sentences =
        static_cast<std::size_t>(std::count(text.bytes.begin(), text.bytes.end(), ' ')) >=
        2 * text.ends.size();
    const bool is_label = is_alone
                              ? !has_sentences
                              : is_one_of(lower_case(text.name), {"label", "class", "category"});
    if (is_label && catalog.classes.empty()) {
      add_label_column(table, *cells, catalog);
    } else {
      add_typed_column(table, *cells, catalog);
    }
    std::string& name = catalog.columns.back().name;
    if (is_alone) name = is_label ? "label" : "text";
    if (lower_case(name) == "label") name = "label";
    if (name == "offset")
      catalog.notes.emplace_back("files are read whole: the column offset does not cut them");
  }
}

}  // namespace

Catalog read_manifest(const std::string& path, const std::string& root) {
  if (!root.empty() && !is_folder(root)) fail("the root {} is not a folder", root);
  std::vector<std::string> folders = {resolved_path(root.empty() ? parent_folder(path) : root)};
  if (root.empty() && folders[0] != resolved_path(".")) folders.push_back(resolved_path("."));

  Table table = load_table(path, folders);
  name_columns(table);
  Catalog catalog{.origin = path, .notes = table.notes};
  const std::vector<PathColumn> paths = find_path_columns(table, folders, catalog);
  for (std::size_t row = 0; row < table.lines.size(); ++row) {
    about(fmt::format("line {}", table.lines[row]), [&] {
      for (const PathColumn& column : paths) add_listed_file(column, row, catalog);
    });
    catalog.sample_ends.push_back(catalog.files.size());
  }

  std::vector<const Table::Cells*> others;
  for (const Table::Cells& cells : table.columns) {
    const auto is_it = [&](const PathColumn& column) { return column.cells == &cells.text; };
    if (std::none_of(paths.begin(), paths.end(), is_it)) others.push_back(&cells);
  }
  add_columns(table, others, catalog);
  return catalog;
}

}  // namespace stoker::data

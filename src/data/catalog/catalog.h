#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/catalog/records.h"
#include "data/formats/audio.h"
#include "data/formats/value.h"

namespace stoker::data {

enum class Format : std::uint8_t { Npy, Npz, Audio, Image, Text };

std::string_view extension_of(std::string_view path);  // Without the dot; may be empty.
std::optional<Format> format_for(std::string_view extension);
// For a file that holds data in a format which Stoker does not read: what it is most like.
std::optional<Format> nearest_format(std::string_view extension);
// The field's name when nothing else gives one. An npz file's members name its fields.
std::string default_field(std::string_view extension);

// The part that a file plays in its sample.
struct Role {
  Format format;
  std::string field;

  bool operator==(const Role&) const = default;
};

// A field that comes from no file: a column of a manifest, or the class of a folder.
struct Column {
  std::string name;
  Kind kind = Kind::Array;
  Type type = Type::Int64;
  bool holds_lists = false;
  int row_width = 0;  // If the lists are of rows.
  std::string bytes;
  std::vector<std::uint64_t> ends;

  void add(std::string_view value);
  Value at(std::size_t sample) const;
};

// Which files make up which sample. It is lean, since there may be millions.
struct Catalog {
  struct File {
    std::uint64_t name_at;  // In `names`.
    std::uint32_t key_length;
    std::uint16_t root;
    std::uint16_t role;
  };

  std::string origin;  // For messages.
  std::vector<std::string> roots;
  std::vector<Role> roles;
  std::string names;
  std::vector<File> files;
  std::vector<std::uint64_t> sample_ends;  // In `files`.
  std::vector<Column> columns;
  std::shared_ptr<const Records> records;  // In place of files and columns.
  std::vector<Segment> segments;           // Of each sample's audio, unless all of it is whole.
  bool is_from_folders = false;
  std::string label_field = "label";
  std::vector<std::string> classes;  // A number that has no name has an empty one.
  struct Label {
    std::string field;
    std::vector<std::string> classes;
  };
  std::vector<Label> named_labels;  // Of these, the first that is loaded gives the two above.
  // Says which samples are missing for being in a format that Stoker does not read, if any are.
  std::string unsupported;
  std::vector<std::string> notes;  // What was left out, or guessed.

  std::size_t size() const { return records ? records->size() : sample_ends.size(); }
  std::span<const File> files_of(std::size_t sample) const;
  std::string_view name(const File& file) const { return names.data() + file.name_at; }
  std::string_view key(const File& file) const { return {&names[file.name_at], file.key_length}; }
  std::string path(const File& file) const;
  // The paths of a sample's files.
  std::string describe(std::size_t sample) const;

  // To judge the whole by.
  std::vector<std::size_t> some_samples(std::size_t count) const;
  std::uint16_t role_number(const Role& role);
  File& add_file(std::string_view name, std::uint16_t root);
  // Throws if samples are missing for their format, unless the user has chosen `option`.
  void allow_unsupported(bool is_allowed, std::string_view option);
  Catalog subset(std::span<const std::size_t> samples) const;
};

// Each source is a folder, NAME=FOLDER or classes=FOLDER, or the only one is a manifest, whose
// paths are relative to `manifest_root` if that is given. Throws if there are no samples.
Catalog open_catalog(const std::vector<std::string>& sources,
                     const std::string& manifest_root = "");

// For a data set that has made its own list, as ImageFolder does.
Catalog list_images(const std::vector<std::string>& paths, const std::vector<std::int64_t>& labels);

// Up to `count` different samples from all over a data set, in order, and the same each time.
std::vector<std::size_t> spread_over(std::size_t samples, std::size_t count);

}  // namespace stoker::data

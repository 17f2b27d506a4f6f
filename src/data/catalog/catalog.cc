#include "data/catalog/catalog.h"

#include "base/file.h"
#include "base/text.h"
#include "data/catalog/folders.h"
#include "data/catalog/manifest.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/common/random.h"
#include "data/formats/text.h"

namespace stoker::data {

std::string_view extension_of(std::string_view path) {
  const std::size_t dot = path.find_last_of("./");
  return dot == std::string_view::npos || path[dot] == '/' ? "" : path.substr(dot + 1);
}

std::optional<Format> format_for(std::string_view extension) {
  const std::string lower = lower_case(extension);
  if (lower == "npy") return Format::Npy;
  if (lower == "npz") return Format::Npz;
  if (is_one_of(lower, {"wav", "flac", "mp3", "ogg", "opus"})) return Format::Audio;
  if (is_one_of(lower, {"jpg", "jpeg", "png", "webp"})) return Format::Image;
  if (is_one_of(lower, {"txt", "lab"})) return Format::Text;
  return std::nullopt;
}

std::optional<Format> nearest_format(std::string_view extension) {
  const std::string lower = lower_case(extension);
  if (is_one_of(lower, {"m4a", "mp4", "aac", "aif", "aiff", "sph", "wma"})) return Format::Audio;
  if (is_one_of(lower, {"bmp", "gif", "tif", "tiff", "ppm", "pgm", "jfif", "heic", "avif"}))
    return Format::Image;
  if (is_one_of(lower, {"pt", "pkl", "h5"})) return Format::Npy;
  return std::nullopt;
}

std::string default_field(std::string_view extension) {
  constexpr std::array<const char*, 5> kNames = {"array", "", "audio", "image", "text"};
  return kNames[static_cast<int>(format_for(extension).value_or(Format::Npz))];
}

void Column::add(std::string_view value) {
  bytes += value;
  ends.push_back(bytes.size());
}

Value Column::at(std::size_t sample) const {
  const std::uint64_t start = sample == 0 ? 0 : ends[sample - 1];
  const std::string_view cell = std::string_view(bytes).substr(start, ends[sample] - start);
  if (kind == Kind::Text) return byte_string(kind, cell);
  Value value{{.type = type}, cell};
  if (holds_lists) value.layout.shape.append(cell.size() / size_of(type) / std::max(row_width, 1));
  if (row_width > 0) value.layout.shape.append(row_width);
  return value;
}

std::span<const Catalog::File> Catalog::files_of(std::size_t sample) const {
  if (records) return {};
  return {files.data() + (sample == 0 ? 0 : sample_ends[sample - 1]),
          files.data() + sample_ends[sample]};
}

std::string Catalog::path(const File& file) const {
  const std::string_view own = name(file);
  return own.starts_with('/') ? std::string(own) : (roots[file.root] + '/').append(own);
}

std::string Catalog::describe(std::size_t sample) const {
  if (records) return records->describe(sample);
  std::vector<std::string> paths;
  for (const File& file : files_of(sample)) paths.push_back(path(file));
  return join(paths, " + ");
}

std::vector<std::size_t> Catalog::some_samples(std::size_t count) const {
  // Each part of a stream costs much more than the samples that are taken from it.
  return spread_over(records && records->is_streamed() ? std::min(size(), count) : size(), count);
}

std::uint16_t Catalog::role_number(const Role& role) {
  const std::size_t number = std::find(roles.begin(), roles.end(), role) - roles.begin();
  if (number == roles.size()) roles.push_back(role);
  return number;
}

Catalog::File& Catalog::add_file(std::string_view name, std::uint16_t root) {
  const std::size_t suffix = extension_of(name).size();
  const std::uint32_t key_length = name.size() - (suffix == 0 ? 0 : suffix + 1);
  files.push_back({names.size(), key_length, root, 0});
  names.append(name).push_back('\0');
  return files.back();
}

void Catalog::allow_unsupported(bool is_allowed, std::string_view option) {
  if (unsupported.empty()) return;
  if (!is_allowed)
    fail(
        "{}: has {}; convert such files to WAV, FLAC, MP3, Ogg, JPEG, PNG or WebP, or leave them "
        "out with {}",
        origin, unsupported, option);
  notes.push_back("left out " + unsupported);
}

Catalog Catalog::subset(std::span<const std::size_t> samples) const {
  Catalog part{.origin = origin,
               .roots = roots,
               .roles = roles,
               .is_from_folders = is_from_folders,
               .label_field = label_field,
               .classes = classes,
               .named_labels = named_labels};
  if (records) {
    part.records = some_of(records, samples);
    return part;
  }
  for (const std::size_t sample : samples) {
    for (const File& file : files_of(sample)) {
      File& copy = part.add_file(name(file), file.root);
      copy = {copy.name_at, file.key_length, file.root, file.role};
    }
    part.sample_ends.push_back(part.files.size());
    if (!segments.empty()) part.segments.push_back(segments[sample]);
  }
  for (const Column& column : columns) {
    part.columns.push_back(
        {column.name, column.kind, column.type, column.holds_lists, column.row_width});
    for (const std::size_t sample : samples) part.columns.back().add(column.at(sample).bytes);
  }
  return part;
}

Catalog list_images(const std::vector<std::string>& paths,
                    const std::vector<std::int64_t>& labels) {
  Catalog catalog{
      .origin = "the listed files", .roots = {resolved_path(".")}, .columns = {{"label"}}};
  const std::uint16_t role = catalog.role_number({Format::Image, "image"});
  for (std::size_t sample = 0; sample < paths.size(); ++sample) {
    catalog.add_file(paths[sample], 0).role = role;
    catalog.sample_ends.push_back(catalog.files.size());
    catalog.columns[0].add(bytes_of(labels.at(sample)));
  }
  return catalog;
}

Catalog open_catalog(const std::vector<std::string>& sources, const std::string& manifest_root) {
  if (sources.empty()) fail("no folder or manifest was given");
  if (sources.size() == 1 && exists(sources[0]) && !is_folder(sources[0]))
    return about(sources[0], [&] { return read_manifest(sources[0], manifest_root); });
  if (!manifest_root.empty()) fail("a root applies to a manifest, not to folders");
  return read_folders(sources);
}

std::vector<std::size_t> spread_over(std::size_t samples, std::size_t count) {
  count = std::min(count, samples);
  std::vector<std::size_t> chosen(count);
  // Even steps could fall in with a period of the data.
  Random random(0);
  for (std::size_t part = 0; part < count; ++part) {
    const std::size_t start = samples * part / count;
    chosen[part] = start + random.below(samples * (part + 1) / count - start);
  }
  return chosen;
}

}  // namespace stoker::data

#include "data/catalog/folders.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "data/catalog/parallel_trees.h"
#include "data/catalog/suffixes.h"
#include "data/catalog/unread_folder.h"
#include "data/catalog/walk.h"
#include "data/common/fail.h"
#include "data/common/files.h"
#include "data/common/lists.h"
#include "data/formats/text.h"
#include "data/pack/pack.h"

namespace stoker::data {
namespace {

using File = Catalog::File;

constexpr std::size_t kMostSources = 10'000;

std::string_view top_folder(std::string_view key) {
  return key.substr(0, key.find('/') == std::string_view::npos ? 0 : key.find('/'));
}

bool names_a_split(std::string_view folder) {
  return is_one_of(lower_case(folder), {"train", "training", "val", "valid", "validation", "dev",
                                        "eval", "test", "testing"});
}

// By class, then by folder, then by name as if its dot still followed.
int compare_keys(std::string_view a, std::string_view b) {
  const std::size_t a_name = a.rfind('/') + 1;
  const std::size_t b_name = b.rfind('/') + 1;
  if (a.substr(0, a_name) != b.substr(0, b_name)) {
    if (const int order = top_folder(a).compare(top_folder(b))) return order;
    return a.substr(0, a_name - (a_name > 0)).compare(b.substr(0, b_name - (b_name > 0)));
  }
  const std::size_t shared = std::min(a.size(), b.size());
  if (const int order = a.substr(0, shared).compare(b.substr(0, shared))) return order;
  if (a.size() == b.size()) return 0;
  if (a.size() < b.size()) return static_cast<unsigned char>(b[shared]) < '.' ? 1 : -1;
  return static_cast<unsigned char>(a[shared]) < '.' ? -1 : 1;
}

class FolderReader {
 public:
  Catalog read(const std::vector<std::string>& sources) {
    if (sources.size() > kMostSources) fail("there may be at most {} sources", kMostSources);
    catalog_.origin = join(sources, " + ");
    for (const std::string& source : sources) list(source);
    if (catalog_.files.empty())
      fail("{}: has no npy, npz, wav, flac, mp3, ogg, jpg, png, webp or txt files{}",
           catalog_.origin, describe_unread_files(sources.front(), others_));
    assign_roles();
    group();
    settle_twins();
    drop_strays();
    if (sources.size() == 1 && !has_classes_ && catalog_.files.size() == catalog_.size())
      refuse_parallel_trees(catalog_);
    account_for_other_files();
    add_labels();
    return std::move(catalog_);
  }

 private:
  void list(const std::string& source) {
    const std::size_t equals = exists(source) ? std::string::npos : source.find('=');
    const bool named = equals != std::string::npos && !contains(source.substr(0, equals), "/");
    const std::string folder = named ? source.substr(equals + 1) : source;
    if (!exists(folder)) throw system_error(folder);
    if (!is_folder(folder)) fail("{}: is not a folder; a manifest must be the only source", folder);
    if (is_pack(folder)) fail("{}: is a pack, and loose files are wanted here", folder);
    const std::string root = resolved_path(folder);
    if (has(catalog_.roots, root)) fail("{}: is given twice", folder);
    catalog_.roots.push_back(root);
    const bool holds_classes = named && source.starts_with("classes=");
    has_classes_ |= holds_classes;
    root_fields_.push_back(named && !holds_classes ? source.substr(0, equals) : "");
    const std::vector<std::string> folders = walk_folder(root, [&](std::string_view name) {
      if (format_for(extension_of(name))) {
        catalog_.add_file(name, catalog_.roots.size() - 1);
      } else {
        others_.add_file(name, 0);
      }
    });
    top_folders_.insert(top_folders_.end(), folders.begin(), folders.end());
  }

  // Whether it is a sample like the others, such as a WebP among JPEGs, and no copy of one.
  bool is_missed_sample(const File& other) const {
    const std::optional<Format> format = nearest_format(extension_of(others_.name(other)));
    const std::string_view key = others_.key(other);
    const auto is_alike = [&](const Role& role) { return role.format == format; };
    if (format == Format::Npy ||
        std::none_of(catalog_.roles.begin(), catalog_.roles.end(), is_alike) ||
        (!contains(key, "/") && contains(catalog_.key(catalog_.files[0]), "/")))
      return false;
    const auto is_known = [&](std::string_view wanted) {
      const auto next = std::partition_point(
          catalog_.files.begin(), catalog_.files.end(),
          [&](const File& file) { return compare_keys(catalog_.key(file), wanted) < 0; });
      return next != catalog_.files.end() && catalog_.key(*next) == wanted;
    };
    return !is_known(key) && !is_known(key.substr(0, key.rfind('.')));
  }

  void account_for_other_files() {
    std::array<std::size_t, 2> counts{};
    std::array<std::string_view, 2> examples;
    for (const File& other : others_.files) {
      const int is_missed = is_missed_sample(other) ? 1 : 0;
      if (counts[is_missed]++ == 0 || others_.name(other) < examples[is_missed])
        examples[is_missed] = others_.name(other);
    }
    if (counts[0] > 0)
      catalog_.notes.push_back(
          fmt::format("left out {} of a kind that Stoker does not read, such as {}",
                      count_of(counts[0], "file"), examples[0]));
    if (counts[1] > 0)
      catalog_.unsupported = fmt::format("{} in a format that Stoker does not read, such as {}",
                                         count_of(counts[1], "sample"), examples[1]);
  }

  void assign_roles() {
    const std::vector<std::string> suffixes = find_field_suffixes(catalog_);
    for (File& file : catalog_.files) {
      const std::string_view extension = extension_of(catalog_.name(file));
      Role role{format_for(extension).value_or(Format::Text), default_field(extension)};
      if (const std::string_view suffix = extension_of(catalog_.key(file)); has(suffixes, suffix)) {
        file.key_length -= suffix.size() + 1;
        // Features are often named after their source, as in 0001.wav.npy.
        if (!format_for(suffix)) role.field = suffix;
      }
      if (!root_fields_[file.root].empty()) role.field = root_fields_[file.root];
      file.role = catalog_.role_number(role);
    }
  }

  void group() {
    std::vector<File>& files = catalog_.files;
    std::sort(files.begin(), files.end(), [&](const File& a, const File& b) {
      if (const int order = compare_keys(catalog_.key(a), catalog_.key(b))) return order < 0;
      return a.root != b.root ? a.root < b.root : catalog_.name(a) < catalog_.name(b);
    });
    catalog_.sample_ends.clear();
    for (std::size_t end = 1; end <= files.size(); ++end) {
      if (end == files.size() || catalog_.key(files[end]) != catalog_.key(files[end - 1]))
        catalog_.sample_ends.push_back(end);
    }
  }

  // Twins are a.jpg and a.png. Where they are the rule they are two fields, such as a photo and its
  // mask; where they are rare they are two samples, as ImageFolder has it.
  void settle_twins() {
    std::vector<std::span<const File>> with_twins;
    for (std::size_t sample = 0; sample < catalog_.size(); ++sample) {
      const auto files = catalog_.files_of(sample);
      if (std::any_of(files.begin(), files.end(),
                      [&](auto& file) { return has_twin(files, file); }))
        with_twins.push_back(files);
    }
    if (2 * with_twins.size() > catalog_.size()) return name_twins_by_extension(with_twins[0]);
    for (const auto files : with_twins) {
      if (!std::all_of(files.begin(), files.end(),
                       [&](auto& file) { return has_twin(files, file); }))
        continue;
      for (const File& file : files)
        catalog_.files[&file - catalog_.files.data()].key_length = catalog_.name(file).size();
    }
    if (!with_twins.empty()) group();
  }

  bool has_twin(std::span<const File> files, const File& file) const {
    return catalog_.roles[file.role].format != Format::Npz &&
           std::any_of(files.begin(), files.end(), [&](const File& other) {
             return &other != &file && other.role == file.role && other.root == file.root;
           });
  }

  void name_twins_by_extension(std::span<const File> example) {
    std::vector<std::uint16_t> roles;
    for (const File& file : example) {
      if (has_twin(example, file)) roles.push_back(file.role);
    }
    for (File& file : catalog_.files) {
      if (!has(roles, file.role)) continue;
      file.role = catalog_.role_number(
          {catalog_.roles[file.role].format, lower_case(extension_of(catalog_.name(file)))});
    }
  }

  // A README.txt, or a stats.npy beside the class folders, is no sample.
  void drop_strays() {
    std::vector<std::size_t> role_counts(catalog_.roles.size());
    std::size_t in_folders = 0;
    for (const File& file : catalog_.files) {
      ++role_counts[file.role];
      in_folders += contains(catalog_.key(file), "/");
    }
    const std::size_t commonest = *std::max_element(role_counts.begin(), role_counts.end());
    const auto is_stray = [&](const File& file) {
      const bool is_text = catalog_.roles[file.role].format == Format::Text;
      const bool above_the_rest =
          2 * in_folders > catalog_.files.size() && !contains(catalog_.key(file), "/");
      if (is_text && is_one_of(lower_case(file_name(catalog_.key(file))),
                               {"readme", "license", "licence", "classes", "labels"}))
        return true;
      return 2 * role_counts[file.role] <= commonest && (is_text || above_the_rest);
    };
    std::vector<File> kept;
    std::string example;
    for (std::size_t sample = 0; sample < catalog_.size(); ++sample) {
      const auto files = catalog_.files_of(sample);
      if (!std::all_of(files.begin(), files.end(), is_stray)) {
        kept.insert(kept.end(), files.begin(), files.end());
      } else if (example.empty()) {
        example = catalog_.name(files[0]);
      }
    }
    if (example.empty()) return;
    if (kept.empty()) fail("{}: has no samples", catalog_.origin);
    catalog_.notes.push_back(fmt::format("left out {} belonging to no sample, such as {}",
                                         count_of(catalog_.files.size() - kept.size(), "file"),
                                         example));
    catalog_.files = std::move(kept);
    group();
  }

  void add_labels() {
    const auto is_at_top = [&](const File& file) { return !contains(catalog_.key(file), "/"); };
    const auto loose = std::find_if(catalog_.files.begin(), catalog_.files.end(), is_at_top);
    if (loose != catalog_.files.end()) {
      if (!is_at_top(catalog_.files.back()))
        catalog_.notes.push_back(
            fmt::format("folders give no labels here, since {} is in none", catalog_.name(*loose)));
      return;
    }
    if (!has_classes_ && top_folders_.size() > 1 &&
        std::all_of(top_folders_.begin(), top_folders_.end(), names_a_split)) {
      std::sort(top_folders_.begin(), top_folders_.end());
      fail(
          "{0}: its folders {1} seem to be sets of their own, and would be mixed and taken for "
          "classes; give one of them, or if they are classes, {2}",
          catalog_.origin, join(top_folders_, ", "), shell_quote("classes=" + catalog_.origin));
    }
    std::vector<std::string>& classes = catalog_.classes = top_folders_;
    std::sort(classes.begin(), classes.end());
    classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
    Column labels{.name = "label"};
    for (std::size_t sample = 0; sample < catalog_.size(); ++sample) {
      const std::string_view folder = top_folder(catalog_.key(catalog_.files_of(sample)[0]));
      const std::int64_t label =
          std::lower_bound(classes.begin(), classes.end(), folder) - classes.begin();
      labels.add(bytes_of(label));
    }
    catalog_.columns.push_back(std::move(labels));
  }

  Catalog catalog_{.is_from_folders = true};
  std::vector<std::string> root_fields_;
  std::vector<std::string> top_folders_;
  bool has_classes_ = false;  // The user says so.
  Catalog others_;            // Files of kinds that Stoker does not read.
};

}  // namespace

Catalog read_folders(const std::vector<std::string>& sources) {
  return FolderReader().read(sources);
}

}  // namespace stoker::data

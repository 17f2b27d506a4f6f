#include "data/catalog/folders.h"

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "data/catalog/walk.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/common/files.h"
#include "data/common/lists.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

using File = Catalog::File;

constexpr std::size_t kMostSuffixFields = 64;
constexpr std::size_t kMostSources = 10'000;

std::string_view top_folder(std::string_view key) {
  return key.substr(0, key.find('/') == std::string_view::npos ? 0 : key.find('/'));
}

std::string_view without_suffix(std::string_view key) {
  const std::string_view suffix = extension_of(key);
  return suffix.empty() ? key : key.substr(0, key.size() - suffix.size() - 1);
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
    note_unknown_files();
    if (catalog_.files.empty())
      fail("{}: has no npy, npz, wav, flac, jpg, png or txt files", catalog_.origin);
    assign_roles();
    group();
    settle_twins();
    drop_strays();
    refuse_parallel_trees();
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
    root_fields_.push_back(named ? source.substr(0, equals) : "");
    const std::vector<std::string> folders = walk_folder(root, [&](std::string_view name) {
      if (format_for(extension_of(name))) {
        catalog_.add_file(name, catalog_.roots.size() - 1);
      } else if (unknown_count_++ == 0 || name < unknown_example_) {
        unknown_example_ = name;
      }
    });
    top_folders_.insert(top_folders_.end(), folders.begin(), folders.end());
  }

  void note_unknown_files() {
    if (unknown_count_ == 0) return;
    catalog_.notes.push_back(
        fmt::format("left out {} of a kind that Stoker does not read, such as {}",
                    count_of(unknown_count_, "file"), unknown_example_));
  }

  // The `mel` of 0001.mel.npy names a field. The `7` of cat.7.jpg and the hash in a.rf.e3b0.jpg do
  // not: a field's suffix is a word that many samples have.
  std::vector<std::string> field_suffixes() const {
    std::map<std::string_view, std::size_t> counts;
    std::vector<std::uint64_t> stems;
    for (const File& file : catalog_.files) {
      const std::string_view key = catalog_.key(file);
      const std::string_view suffix = extension_of(key);
      if (suffix.empty() || std::isalpha(static_cast<unsigned char>(suffix[0])) == 0) continue;
      ++counts[suffix];
      stems.push_back(checksum(without_suffix(key)));
    }
    std::sort(stems.begin(), stems.end());
    const std::size_t stem_count = std::unique(stems.begin(), stems.end()) - stems.begin();
    std::size_t plain = 0;
    for (const File& file : catalog_.files) {
      const std::string_view key = catalog_.key(file);
      plain += format_for(extension_of(catalog_.name(file))) != Format::Text &&
               !std::binary_search(stems.begin(), stems.begin() + stem_count, checksum(key)) &&
               !counts.contains(extension_of(key));
    }
    std::vector<std::string> suffixes;
    for (const auto& [suffix, count] : counts) {
      if (2 * count >= stem_count && 8 * count >= plain) suffixes.emplace_back(suffix);
    }
    if (suffixes.size() > kMostSuffixFields) suffixes.clear();
    return suffixes;
  }

  void assign_roles() {
    const std::vector<std::string> suffixes = field_suffixes();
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

  // data/wav/1.wav and data/npz/1.npz would pass for two classes.
  void refuse_parallel_trees() const {
    if (catalog_.roots.size() != 1 || catalog_.files.size() != catalog_.size()) return;
    const File& first = catalog_.files.front();
    const std::string_view top = top_folder(catalog_.key(first));
    if (top.empty()) return;
    for (const File& file : catalog_.files) {
      const std::string_view other = top_folder(catalog_.key(file));
      if (other.empty() || file.role == first.role ||
          catalog_.key(file).substr(other.size()) != catalog_.key(first).substr(top.size()))
        continue;
      fail(
          "{0}: its folders {1} and {2} hold parts of the same samples; give them as separate "
          "sources: {0}/{1} {0}/{2}",
          catalog_.origin, top, other);
    }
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
  std::size_t unknown_count_ = 0;
  std::string unknown_example_;
};

}  // namespace

Catalog read_folders(const std::vector<std::string>& sources) {
  return FolderReader().read(sources);
}

}  // namespace stoker::data

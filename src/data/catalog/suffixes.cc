#include "data/catalog/suffixes.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "data/catalog/parallel_trees.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

constexpr std::size_t kMostSuffixFields = 64;

std::string_view without_suffix(std::string_view key) {
  const std::string_view suffix = extension_of(key);
  return suffix.empty() ? key : key.substr(0, key.size() - suffix.size() - 1);
}

std::optional<Format> format_of(const Catalog& catalog, const Catalog::File& file) {
  return format_for(extension_of(catalog.name(file)));
}

// The `mel` of 0001.mel.npy may name a field. The `7` of cat.7.jpg and the hash in a.rf.e3b0.jpg do
// not: a field's suffix is a word that many samples have.
std::vector<std::string> common_suffixes(const Catalog& catalog) {
  std::map<std::string_view, std::size_t> counts;
  std::vector<std::uint64_t> stems;
  for (const Catalog::File& file : catalog.files) {
    const std::string_view key = catalog.key(file);
    const std::string_view suffix = extension_of(key);
    if (suffix.empty() || std::isalpha(static_cast<unsigned char>(suffix[0])) == 0) continue;
    ++counts[suffix];
    stems.push_back(checksum(without_suffix(key)));
  }
  if (counts.empty()) return {};
  std::sort(stems.begin(), stems.end());
  const std::size_t stem_count = std::unique(stems.begin(), stems.end()) - stems.begin();
  std::size_t plain = 0;
  for (const Catalog::File& file : catalog.files) {
    const std::string_view key = catalog.key(file);
    plain += format_of(catalog, file) != Format::Text &&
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

bool names_an_augmentation(std::string_view suffix) {
  const std::string lower = lower_case(suffix);
  const auto starts = {"aug",  "flip", "hflip",   "vflip",  "mirror", "rot9",
                       "rot1", "rot2", "rotated", "jitter", "copy"};
  return std::any_of(starts.begin(), starts.end(),
                     [&](auto start) { return lower.starts_with(start); });
}

// Whether 1.flip.jpg is one more sample beside 1.jpg, as it is to ImageFolder.
bool marks_more_samples(const Catalog& catalog, std::string_view suffix) {
  if (names_a_part(suffix) || format_for(suffix)) return false;
  const auto has_suffix = [&](auto& file) { return extension_of(catalog.key(file)) == suffix; };
  const Catalog::File& example =
      *std::find_if(catalog.files.begin(), catalog.files.end(), has_suffix);
  const std::optional<Format> format = format_of(catalog, example);
  if (format == Format::Text) return false;
  if (names_an_augmentation(suffix)) return true;
  if ((format != Format::Image && format != Format::Audio) || !contains(catalog.key(example), "/"))
    return false;
  return std::any_of(catalog.files.begin(), catalog.files.end(), [&](const Catalog::File& file) {
    return file.root == example.root && extension_of(catalog.key(file)).empty() &&
           format_of(catalog, file) == format;
  });
}

}  // namespace

std::vector<std::string> find_field_suffixes(Catalog& catalog) {
  std::vector<std::string> suffixes = common_suffixes(catalog);
  std::erase_if(suffixes, [&](const std::string& suffix) {
    if (!marks_more_samples(catalog, suffix)) return false;
    if (!names_an_augmentation(suffix))
      catalog.notes.push_back(
          fmt::format("files named *.{0}.* are samples of their own, as they are to ImageFolder; "
                      "to make them a field, put them in a folder and give it as {0}=FOLDER",
                      suffix));
    return true;
  });
  return suffixes;
}

}  // namespace stoker::data

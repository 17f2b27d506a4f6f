#include "data/catalog/unread_folder.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "data/common/fail.h"
#include "data/formats/signature.h"
#include "data/formats/tar.h"

namespace stoker::data {

std::string describe_unread_files(const std::string& folder, const Catalog& unread) {
  std::map<std::string_view, std::string_view> examples;  // By extension.
  for (const Catalog::File& file : unread.files) {
    const std::string_view name = unread.name(file);
    std::string_view& example = examples.try_emplace(extension_of(name), name).first->second;
    example = std::min(example, name);
  }
  for (const auto& [extension, name] : examples) {
    std::array<char, kTarBlock> buffer{};
    const std::string_view head =
        reread(open_for_reading(fmt::format("{}/{}", folder, name)), buffer);
    if (is_parquet(head) || is_tar_header(head) || name.ends_with(".tar.gz") ||
        extension == "tgz") {
      // Its folders may be splits, so they are not all read unasked.
      std::string pattern = folder;
      for (auto depth = std::ranges::count(name, '/'); depth >= 0; --depth) pattern += "/*";
      return fmt::format("; {} is a shard, so name those that you want by a pattern, as in {}",
                         name, shell_quote(fmt::format("{}.{}", pattern, extension)));
    }
    if (const std::string_view format = format_by_signature(head); !format.empty())
      return fmt::format(
          "; {} is {}, so read it with its own library, and give the items to stoker.pack", name,
          format);
  }
  return "";
}

}  // namespace stoker::data

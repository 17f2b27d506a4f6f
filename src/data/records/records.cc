#include "data/records/records.h"

#include <algorithm>

#include "base/text.h"
#include "data/common/fail.h"
#include "data/common/parallel.h"
#include "data/common/url_text.h"
#include "data/formats/signature.h"
#include "data/formats/tar.h"

namespace stoker::data {
namespace {

enum class Container { None, Tar, Parquet };

Container container_named(std::string_view path) {
  path = path.substr(0, is_url(path) ? path.find('?') : path.size());
  if (path.ends_with(".tar") || path.ends_with(".tar.gz") || path.ends_with(".tgz"))
    return Container::Tar;
  return path.ends_with(".parquet") ? Container::Parquet : Container::None;
}

Container container_of(const std::string& path) {
  if (const Container named = container_named(path); named != Container::None || is_url(path))
    return named;
  std::array<char, kTarBlock> buffer{};
  const std::string_view head = is_folder(path) ? "" : reread(open_for_reading(path), buffer);
  return is_parquet(head)      ? Container::Parquet
         : is_tar_header(head) ? Container::Tar
                               : Container::None;
}

// A folder of shards stands for them, unless it has samples of its own.
std::vector<std::string> shards_in(const std::string& folder) {
  std::vector<std::string> shards;
  for (const std::string& name : list_folder(folder)) {
    if (name.starts_with('.') || name.starts_with('_')) continue;
    const std::string path = fmt::format("{}/{}", folder, name);
    const std::optional<Format> format = format_for(extension_of(name));
    if (container_named(name) != Container::None && !is_folder(path)) {
      shards.push_back(path);
    } else if ((format && format != Format::Text) || is_folder(path)) {
      return {};
    }
  }
  const auto is_of = [&](std::string_view split) {
    return std::ranges::any_of(
        shards, [&](const std::string& path) { return contains(file_name(path), split); });
  };
  if (is_of("train") && (is_of("val") || is_of("test")))
    fail("{0}: holds shards of several splits; name one, as in {0}/*train*", folder);
  return shards;
}

ObjectList open_all(const std::vector<std::string>& paths, const std::shared_ptr<Store>& store) {
  ObjectList objects(paths.size());
  for_each_index(paths.size(), Helper::kConnections, [&](std::size_t index) {
    objects[index] =
        about(without_keys(paths[index]), [&] { return open_object(paths[index], store); });
    if (is_url(paths[index])) store->expect_remote_bytes(objects[index]->size);
  });
  return objects;
}

}  // namespace

std::pair<std::size_t, std::size_t> locate_in(const std::vector<std::uint64_t>& ends,
                                              std::size_t sample) {
  const std::size_t part = std::ranges::upper_bound(ends, sample) - ends.begin();
  return {part, sample - (part == 0 ? 0 : ends[part - 1])};
}

Catalog open_samples(const std::vector<std::string>& sources, const std::string& manifest_root,
                     const TokenWindows& tokens, const std::shared_ptr<Store>& store) {
  std::vector<std::string> paths;
  for (const std::string& source : sources) {
    // In NAME=FOLDER, the folder's name is as typed.
    const bool is_named =
        !is_url(source) && is_folder(source.substr(source.find('=') + 1)) && !is_folder(source);
    std::vector<std::string> named =
        is_named ? std::vector{source} : expand_pattern(source, *store);
    if (std::vector<std::string> shards = sources.size() == 1 && is_folder(source)
                                              ? shards_in(source)
                                              : std::vector<std::string>();
        !shards.empty())
      named = std::move(shards);
    paths.insert(paths.end(), named.begin(), named.end());
  }
  const Container container = paths.empty() ? Container::None : container_of(paths.front());
  if (tokens.length == 0 && container == Container::None) {
    if (const auto url = std::ranges::find_if(paths, is_url); url != paths.end())
      fail(
          "{}: from an object store, Stoker reads a pack, or files named *.tar, *.tar.gz or "
          "*.parquet",
          without_keys(*url));
    return open_catalog(paths, manifest_root);
  }

  if (!manifest_root.empty()) fail("a root applies to a manifest, not to shards");
  Catalog catalog{.origin = without_keys(sources.size() > 2 ? sources.front() + " and others"
                                                            : join(sources, " + "))};
  for (const std::string& path : paths) {
    if (tokens.length == 0 && container_of(path) != container)
      fail("{}: is not of the same format as {}", without_keys(path), without_keys(paths.front()));
  }
  const ObjectList objects = open_all(paths, store);
  if (tokens.length > 0) {
    open_token_files(objects, tokens, catalog);
  } else {
    (container == Container::Tar ? open_tar_shards : open_parquet_files)(objects, store, catalog);
  }
  if (catalog.size() == 0) fail("{}: holds no samples", catalog.origin);
  return catalog;
}

}  // namespace stoker::data

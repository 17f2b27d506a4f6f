#include "data/pack/pack.h"

#include <sys/stat.h>

#include "base/pattern.h"
#include "data/common/fail.h"
#include "data/common/url_text.h"

namespace stoker::data {

namespace {

Description fetch_description(const std::string& pack, const std::shared_ptr<Store>& store) {
  constexpr std::uint64_t kLargestDescription = 256 << 20;
  const std::string url = pack + kDescriptionFile;
  return about(without_keys(url), [&] {
    const std::shared_ptr<const Object> file = open_object(url, store);
    std::string text(std::min(file->size, kLargestDescription), '\0');
    file->read(0, text.size(), text.data());
    return parse_description(text);
  });
}

}  // namespace

bool is_pack(const std::string& path) {
  return exists(path + kDescriptionFile) || exists(path + kWorkFolder);
}

bool is_meant_as_pack(const std::string& path) {
  static const Pattern other_source(R"(\.(tar|tgz|gz|parquet)(\?|$)|[*{])");
  if (is_url(path)) return !other_source.found_in(path);
  return is_pack(path) || (path.ends_with(".pack") && is_folder(path));
}

Pack::Pack(const std::string& path, std::shared_ptr<Store> store)
    : path_(is_url(path) ? path.substr(0, path.find_last_not_of('/') + 1) : resolved_path(path)),
      store_(std::move(store)),
      description_(is_remote() ? fetch_description(path_, store_) : read_description(path)),
      shards_(description_.shards.size()) {
  if (is_remote()) store_->expect_remote_bytes(description_.bytes());
  std::uint64_t start = 0;
  for (const ShardDescription& shard : description_.shards) {
    // A copy that broke off should be found now, not hours into the job.
    if (const std::string file = path_ + "/" + shard.file; !is_remote()) {
      struct stat status {};
      if (stat(file.c_str(), &status) != 0) throw system_error(file);
      about(file, [&] { require_size(status.st_size, shard.footer); });
    }
    starts_.push_back(start);
    start += shard.footer.samples;
  }
}

// A binary search without branches, which shuffled samples would mispredict.
Pack::Place Pack::locate(std::uint64_t sample) const {
  std::size_t shard = 0;
  for (std::size_t count = starts_.size(); count > 1; count -= count / 2)
    shard += starts_[shard + count / 2] <= sample ? count / 2 : 0;
  return {shard, sample - starts_[shard]};
}

std::unique_ptr<Shard> Pack::open(std::size_t number) const {
  const ShardDescription& shard = description_.shards[number];
  const std::string file = path_ + "/" + shard.file;
  if (!is_remote()) return std::make_unique<Shard>(file, shard.footer, description_.fields);
  return std::make_unique<Shard>(
      without_keys(file), shard.footer, description_.fields,
      about(without_keys(file), [&] { return open_object(file, store_); }));
}

}  // namespace stoker::data

#include "data/pack/pack.h"

#include <sys/stat.h>

#include "data/common/fail.h"

namespace stoker::data {

Pack::Pack(const std::string& path)
    : path_(resolved_path(path)),
      description_(read_description(path)),
      shards_(description_.shards.size()) {
  std::uint64_t start = 0;
  for (const ShardDescription& shard : description_.shards) {
    // A copy that broke off should be found now, not hours into the job.
    const std::string file = path_ + "/" + shard.file;
    struct stat status {};
    if (stat(file.c_str(), &status) != 0) throw system_error(file);
    about(file, [&] { require_size(status.st_size, shard.footer); });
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
  return std::make_unique<Shard>(path_ + "/" + shard.file, shard.footer, description_.fields);
}

}  // namespace stoker::data

#pragma once

#include <string>
#include <vector>

#include "data/pack/shard.h"

namespace stoker::data {

// One that has lost its description is still no folder of samples.
bool is_meant_as_pack(const std::string& path);

// A pack, open for reading. Opening reads its description alone; shards follow when first used.
// Samples are numbered through all copies.
class Pack {
 public:
  struct Place {
    std::size_t shard;
    std::size_t row;
  };

  // A pack at a URL needs a store.
  explicit Pack(const std::string& path, std::shared_ptr<Store> store = nullptr);
  Pack(const Pack&) = delete;
  Pack& operator=(const Pack&) = delete;

  const std::string& path() const { return path_; }
  bool is_remote() const { return is_remote_; }
  const Description& description() const { return description_; }
  std::uint64_t first_sample(std::size_t shard) const { return starts_[shard]; }
  Place locate(std::uint64_t sample) const;

  const Shard& shard(std::size_t number) const {
    return shards_[number].get([&] { return open(number); });
  }

 private:
  std::unique_ptr<Shard> open(std::size_t number) const;

  std::string path_;
  bool is_remote_ = is_url(path_);
  std::shared_ptr<Store> store_;
  Description description_;
  std::vector<std::uint32_t> starts_;
  std::vector<Lazy<Shard>> shards_;
};

// Whole or unfinished.
bool is_pack(const std::string& path);

}  // namespace stoker::data

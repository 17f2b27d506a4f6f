#pragma once

#include <span>

#include "data/store/object.h"

namespace stoker::data {

// Where each sample of one WebDataset shard lies. A sample is the files whose names are alike up
// to the first dot.
struct TarIndex {
  struct Member {
    std::uint64_t offset;
    std::uint32_t size;
    std::uint32_t header_checksum;  // To see that the shard is still the one that was indexed.
    std::uint32_t name_at;
    std::uint16_t key_length;
    std::uint16_t name_length;
  };

  std::vector<Member> members;  // Sample after sample.
  std::vector<std::uint32_t> sample_ends;
  std::string names;

  std::span<const Member> members_of(std::size_t sample) const {
    return {members.data() + (sample == 0 ? 0 : sample_ends[sample - 1]),
            members.data() + sample_ends[sample]};
  }
  std::string_view key(const Member& member) const {
    return {&names[member.name_at], member.key_length};
  }
  // All after the first dot, in lower case.
  std::string_view suffix(const Member& member) const {
    return std::string_view(names)
        .substr(member.name_at, member.name_length)
        .substr(member.key_length + 1);
  }
};

// From the store's cache, if it has one of this very shard.
TarIndex index_of(const Object& shard, const Store& store);

}  // namespace stoker::data

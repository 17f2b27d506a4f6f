#include "data/records/tar_index.h"

#include <algorithm>
#include <unordered_map>

#include "base/pattern.h"
#include "base/text.h"
#include "data/common/bytes.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/formats/tar.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

constexpr std::uint64_t kScanAhead = 16 << 20;
constexpr std::size_t kMostMembersOfSample = 1000;

class Indexer {
 public:
  void add(const TarMember& member) {
    static const Pattern metadata(R"(^__[^/]*__(/|$)|(^|/)__MACOSX/)");
    const std::string_view base = file_name(member.name);
    const std::size_t dot = base.find('.');
    if (dot == 0 || dot == std::string_view::npos || metadata.found_in(member.name)) return;
    if (index_.names.size() + member.name.size() > UINT32_MAX)
      fail("has more members than one shard may");
    const std::string key = member.name.substr(0, member.name.size() - base.size() + dot);
    const TarIndex::Member entry{member.offset,
                                 static_cast<std::uint32_t>(member.size),
                                 static_cast<std::uint32_t>(member.header_checksum),
                                 static_cast<std::uint32_t>(index_.names.size()),
                                 static_cast<std::uint16_t>(key.size()),
                                 static_cast<std::uint16_t>(member.name.size())};
    index_.names += key + lower_case(base.substr(dot));

    // Plain `tar` does not keep a sample's files together. A name that comes again is a new sample.
    std::size_t& sample = samples_by_key_.try_emplace(key, samples_.size()).first->second;
    const auto is_same = [&](const TarIndex::Member& other) {
      return index_.suffix(other) == index_.suffix(entry);
    };
    if (sample < samples_.size() && std::ranges::any_of(samples_[sample], is_same))
      sample = samples_.size();
    if (sample == samples_.size()) samples_.emplace_back();
    samples_[sample].push_back(entry);
    if (samples_[sample].size() > kMostMembersOfSample)
      fail("has more than the limit of {} files whose names begin with {}.", kMostMembersOfSample,
           key);
  }

  TarIndex finish() {
    for (const std::vector<TarIndex::Member>& sample : samples_) {
      index_.members.insert(index_.members.end(), sample.begin(), sample.end());
      index_.sample_ends.push_back(index_.members.size());
    }
    return std::move(index_);
  }

 private:
  TarIndex index_;
  std::vector<std::vector<TarIndex::Member>> samples_;
  std::unordered_map<std::string, std::size_t> samples_by_key_;
};

TarIndex scan(const Object& shard) {
  const bool is_far = is_url(shard.path);
  std::uint64_t expected_up_to = 0;
  const auto read = [&](std::uint64_t offset, std::size_t size, char* into) {
    if (is_far && offset + kScanAhead / 2 > expected_up_to) {
      shard.expect(offset, kScanAhead, Object::Access::InOrder);
      expected_up_to = offset + kScanAhead;
    }
    shard.read(offset, size, into, Object::Access::InOrder);
  };
  Indexer indexer;
  const std::uint64_t end = list_tar(read, [&](const TarMember& member) { indexer.add(member); });
  if (const auto* inflated = dynamic_cast<const Inflated*>(&shard)) inflated->read_to_end(end);
  return indexer.finish();
}

template <typename Items>
void append_items(const Items& items, std::string& bytes) {
  bytes.append(bytes_of(items.size()))
      .append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof items[0]);
}

// The cache has checked that these are the bytes that were stored.
template <typename Items>
void take_items(std::string_view& bytes, Items& items) {
  items.resize(load<std::size_t>(bytes.data()));
  bytes.remove_prefix(sizeof(std::size_t));
  bytes.remove_prefix(
      bytes.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof items[0]));
}

}  // namespace

TarIndex index_of(const Object& shard, const Store& store) {
  DiskCache& cache = store.services().disk;
  const std::uint64_t key = checksum("tar index 1", shard.identity);
  const Fd reserved = cache.reserve(key);
  if (const std::optional<std::string> stored = cache.load(key, DiskCache::Sort::Index)) {
    TarIndex index;
    std::string_view bytes = *stored;
    take_items(bytes, index.members);
    take_items(bytes, index.sample_ends);
    take_items(bytes, index.names);
    return index;
  }
  TarIndex index = scan(shard);
  std::string bytes;
  append_items(index.members, bytes);
  append_items(index.sample_ends, bytes);
  append_items(index.names, bytes);
  cache.store(key, bytes, DiskCache::Sort::Index);
  return index;
}

}  // namespace stoker::data

#pragma once

#include <cstdint>
#include <string_view>

#include "data/formats/value.h"

// The pack's file format, which docs/pack-format.md describes. Packs outlive programs: nothing here
// may change its meaning.
namespace stoker::data {

constexpr int kPackVersion = 1;
constexpr const char* kDescriptionFile = "/stoker-pack.json";
constexpr const char* kWorkFolder = "/stoker-unfinished";
constexpr const char* kSkippedFile = "/skipped.jsonl";
constexpr std::string_view kShardSuffix = ".shard";

constexpr std::uint64_t kMostSamples = 4'000'000'000;  // Counting every copy.

// A shard's index has a row for each sample: the offset of its record, then these for each field.
enum IndexColumn { kStoredSize, kChecksum, kCodec, kType, kSampleRate, kRank, kFirstSize };
constexpr std::size_t kColumnsPerField = kFirstSize + kMostAxes;

constexpr std::size_t first_column(std::size_t field) { return 1 + field * kColumnsPerField; }

// A shard is its records, index and notes, and then this.
struct ShardFooter {
  static constexpr std::uint64_t kMagic = 0x314B4341504B5453;  // "STKPACK1"

  std::uint64_t samples;
  std::uint64_t index_offset;
  std::uint64_t index_bytes;
  std::uint64_t index_checksum;
  std::uint64_t notes_bytes;
  std::uint64_t notes_checksum;
  std::uint64_t magic = kMagic;

  std::uint64_t file_size() const {
    return index_offset + index_bytes + notes_bytes + sizeof *this;
  }
  bool operator==(const ShardFooter&) const = default;
};

}  // namespace stoker::data

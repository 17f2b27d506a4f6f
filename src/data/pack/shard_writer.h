#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/common/files.h"
#include "data/pack/codec.h"
#include "data/pack/format.h"

namespace stoker::data {

struct FieldSpec {
  std::string name;
  Kind kind = Kind::Array;
  Codec codec = Codec::None;
};

struct SkippedSample {
  std::string key;
  std::string reason;
};

// What the process that finishes a pack must know of a shard that another wrote.
struct ShardNotes {
  std::vector<FieldSummary> fields;
  std::vector<SkippedSample> skipped;
  std::vector<std::string> audio_ending_early;
  std::uint64_t source_stamp = 0;  // Of its files before they were read; 0 if unknown.
};

std::string to_json(const SkippedSample& sample);
// Errors give the cause alone.
ShardFooter read_footer(const InputFile& shard);
ShardNotes read_notes(const InputFile& shard, const ShardFooter& footer);

class ShardWriter {
 public:
  ShardWriter(const std::string& path, const std::string& draft_folder,
              const std::vector<FieldSpec>& fields);

  void add(std::span<const Value> values);
  ShardNotes& notes() { return notes_; }
  // Only now does the shard appear under its name.
  void commit();

 private:
  void write(std::string_view bytes);

  NewFile file_;
  std::vector<FieldSpec> fields_;
  ShardNotes notes_;
  std::vector<std::uint64_t> index_;
  std::string pending_;
  std::uint64_t size_ = 0;
  Arena arena_;
};

}  // namespace stoker::data

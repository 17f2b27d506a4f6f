#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/pack/shard.h"
#include "data/pack/shard_writer.h"

namespace stoker::data {

// A written shard, open to be compared with its source by one thread. Errors name the shard.
class StoredShard {
 public:
  StoredShard(const std::string& path, std::vector<FieldSpec> fields);
  StoredShard(const StoredShard&) = delete;
  StoredShard& operator=(const StoredShard&) = delete;

  std::uint64_t rows() const { return footer_.samples; }
  const std::vector<FieldSpec>& fields() const { return fields_; }
  const ShardNotes& notes() const { return notes_; }

  // The fields of this row that a writer given `values` would have stored otherwise.
  std::vector<std::string> differing_fields(std::size_t row, std::span<const Value> values);

 private:
  bool holds(const Entry& entry, const char* stored, const Value& value, Codec wanted);

  std::vector<FieldSpec> fields_;
  InputFile file_;
  ShardFooter footer_;
  ShardNotes notes_;
  Shard index_;
  std::vector<int> field_numbers_;
  std::vector<Entry> entries_;
  Arena arena_;
};

}  // namespace stoker::data

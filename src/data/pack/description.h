#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/formats/json.h"
#include "data/pack/format.h"

namespace stoker::data {

struct ShardDescription {
  std::string file;
  ShardFooter footer;
};

// What stoker-pack.json holds. Its presence marks a pack as whole.
struct Description {
  std::uint64_t samples = 0;  // In one copy.
  std::uint64_t copies = 1;
  bool shuffled = false;
  std::uint64_t skipped = 0;
  std::string source_fingerprint;
  std::vector<FieldSummary> fields;
  std::vector<std::string> classes;
  std::vector<ShardDescription> shards;  // Copy after copy.

  std::uint64_t bytes() const;
};

std::string to_json(const Description& description);
Description parse_description(std::string_view text);
Description read_description(const std::string& pack);

std::string to_json(const std::vector<FieldSummary>& fields);
std::vector<FieldSummary> fields_from_json(const Json& list);

}  // namespace stoker::data

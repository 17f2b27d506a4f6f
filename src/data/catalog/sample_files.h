#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/catalog/catalog.h"
#include "data/common/bytes.h"

namespace stoker::data {

struct Selection {
  std::vector<std::string> keep;  // Empty for all.
  std::vector<std::string> drop;

  bool wants(std::string_view field) const;
};

// The role of a value that was in no file.
constexpr int kImplied = -1;

struct NamedValue {
  std::string_view name;
  Value value;
  int role = kImplied;
};

struct LooseSample {
  std::vector<NamedValue> values;
  std::vector<std::string_view> unwanted;  // Names of the other fields that it has.
  bool audio_ends_early = false;
};

// Reads the wanted fields, opening only files whose role is marked in `roles`. Errors name the
// file.
void read_loose_sample(const Catalog& catalog, std::size_t index, const Selection& selection,
                       const std::vector<bool>& roles, Arena& arena, LooseSample& sample);

}  // namespace stoker::data

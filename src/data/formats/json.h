#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// Keeps the JSON library's large header out of the files that read a little JSON.
namespace stoker::data {

struct Json {
  enum class Is { Null, Boolean, Integer, Real, String, List, Object };

  Is is = Is::Null;
  std::string name;  // In the object that holds it.
  std::string text;  // Of a string, number or boolean.
  std::vector<Json> items;

  // These throw if the value is of another type, or the member is missing.
  const Json& operator[](std::string_view member) const;
  std::uint64_t count() const;
  const std::string& string() const;

  std::string dump() const;
};

// At most 32 levels deep.
Json parse_json(std::string_view text);

// Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);

// `write` gives the JSON of an item.
template <typename Items, typename Write>
std::string json_list(const Items& items, const Write& write, bool on_lines = false) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(write(item));
  return on_lines ? "[\n    " + join(parts, ",\n    ") + "\n  ]" : "[" + join(parts, ", ") + "]";
}

bool is_utf8(std::string_view text);

}  // namespace stoker::data

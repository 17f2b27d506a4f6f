#include "data/formats/json.h"

#include <simdjson.h>

#include "base/text.h"
#include "data/common/fail.h"
#include "data/common/lists.h"

namespace stoker::data {
namespace {

constexpr int kDeepestJson = 32;

Json convert_json(simdjson::dom::element element, int depth) {
  using simdjson::dom::element_type;
  if (depth > kDeepestJson) fail("is nested more than {} deep", kDeepestJson);
  Json json;
  switch (element.type()) {
    case element_type::ARRAY:
      json.is = Json::Is::List;
      for (const auto item : simdjson::dom::array(element))
        json.items.push_back(convert_json(item, depth + 1));
      return json;
    case element_type::OBJECT:
      json.is = Json::Is::Object;
      for (const auto member : simdjson::dom::object(element))
        json.items.emplace_back(convert_json(member.value, depth + 1)).name = member.key;
      return json;
    case element_type::STRING:
      return {Json::Is::String, "", std::string(std::string_view(element))};
    case element_type::INT64: return {Json::Is::Integer, "", std::to_string(std::int64_t(element))};
    case element_type::UINT64:
      return {Json::Is::Integer, "", std::to_string(std::uint64_t(element))};
    case element_type::DOUBLE: return {Json::Is::Real, "", fmt::format("{:#}", double(element))};
    case element_type::BOOL: return {Json::Is::Boolean, "", bool(element) ? "true" : "false"};
    default: return json;
  }
}

}  // namespace

const Json& Json::operator[](std::string_view member) const {
  const int index = index_by_name(items, member);
  if (index < 0) fail("lacks \"{}\"", member);
  return items[index];
}

std::uint64_t Json::count() const {
  const auto number = is == Is::Integer ? parse_integer<std::uint64_t>(text) : std::nullopt;
  if (!number) fail("\"{}\" is not a count", name);
  return *number;
}

const std::string& Json::string() const {
  if (is != Is::String) fail("\"{}\" is not a string", name);
  return text;
}

std::string Json::dump() const {
  if (is == Is::Null) return "null";
  if (is == Is::String) return json_string(text);
  if (is != Is::List && is != Is::Object) return text;
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const Json& item : items)
    parts.push_back(is == Is::List ? item.dump() : json_string(item.name) + ": " + item.dump());
  return is == Is::List ? "[" + join(parts, ", ") + "]" : "{" + join(parts, ", ") + "}";
}

Json parse_json(std::string_view text) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::element root;
  const simdjson::error_code problem = parser.parse(text.data(), text.size()).get(root);
  if (problem != simdjson::SUCCESS && (contains(text, " NaN") || contains(text, "Infinity")))
    fail("is not valid JSON, which has no NaN or Infinity; write null for a missing number");
  if (problem != simdjson::SUCCESS) fail("is not valid JSON: {}", simdjson::error_message(problem));
  return convert_json(root, 0);
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : is_utf8(text) ? std::string(text) : printable(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += static_cast<unsigned char>(c) < 0x20 ? fmt::format("\\u{:04x}", static_cast<int>(c))
                                                   : std::string(1, c);
  }
  return quoted + '"';
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

}  // namespace stoker::data

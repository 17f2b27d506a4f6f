#include "data/pack/description.h"

#include <span>

#include "base/text.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/common/files.h"

namespace stoker::data {
namespace {

constexpr std::string_view kChecksumLine = "  \"checksum\": \"";

std::string decimal(std::uint64_t number) { return std::to_string(number); }

std::string shape_json(const Shape& shape) {
  return json_list(std::span(shape.sizes.data(), shape.rank), decimal);
}

std::string field_json(const FieldSummary& field) {
  return fmt::format(
      R"({{"name": {}, "kind": "{}", "types": {}, "sample_rates": {}, "smallest": {}, )"
      R"("largest": {}, "bytes": {}}})",
      json_string(field.name), name_of(field.kind),
      json_list(field.types, [](Type type) { return json_string(name_of(type)); }),
      json_list(field.sample_rates, decimal), shape_json(field.smallest), shape_json(field.largest),
      field.stored_bytes);
}

std::string shard_json(const ShardDescription& shard) {
  const ShardFooter& footer = shard.footer;
  return fmt::format(
      R"({{"file": {}, "samples": {}, "index_offset": {}, "index_bytes": {}, )"
      R"("index_checksum": "{:016x}", "notes_bytes": {}, "notes_checksum": "{:016x}"}})",
      json_string(shard.file), footer.samples, footer.index_offset, footer.index_bytes,
      footer.index_checksum, footer.notes_bytes, footer.notes_checksum);
}

std::string with_checksum(std::string_view body) {
  return fmt::format("{}{}{:016x}\"\n}}\n", body, kChecksumLine, checksum(body));
}

Shape shape_from(const Json& list) {
  Shape shape;
  for (const Json& size : list.items) shape.append(size.count());
  return shape;
}

template <typename Enum>
Enum known(std::optional<Enum> value, const Json& name) {
  if (!value) fail("has a field of the unknown sort {}; upgrade Stoker", name.text);
  return *value;
}

ShardDescription shard_from(const Json& shard) {
  const auto hex = [&](std::string_view name) {
    return parse_integer<std::uint64_t>(shard[name].string(), 16).value_or(0);
  };
  const auto size = [&](std::string_view name) {
    constexpr std::uint64_t kLargestFile = 1ULL << 48;
    if (shard[name].count() > kLargestFile) fail("has an impossible {}", name);
    return shard[name].count();
  };
  const std::string& file = shard["file"].string();
  if (contains(file, "/")) fail("names a shard outside the pack");
  return {file,
          {size("samples"), size("index_offset"), size("index_bytes"), hex("index_checksum"),
           size("notes_bytes"), hex("notes_checksum")}};
}

}  // namespace

Description parse_description(std::string_view text) {
  const Json json = parse_json(text);
  if (json["format"].string() != "stoker-pack") fail("does not describe a Stoker pack");
  if (json["version"].count() != kPackVersion)
    fail("has format version {}, and this Stoker reads up to {}; upgrade it", json["version"].text,
         kPackVersion);
  if (text != with_checksum(text.substr(0, text.rfind(kChecksumLine))))
    fail("is damaged: its checksum does not match");

  Description description{.samples = json["samples"].count(),
                          .copies = json["copies"].count(),
                          .shuffled = json["shuffled"].text == "true",
                          .skipped = json["skipped"].count(),
                          .source_fingerprint = json["source_fingerprint"].string(),
                          .fields = fields_from_json(json["fields"])};
  for (const Json& name : json["classes"].items) description.classes.push_back(name.string());
  std::uint64_t stored = 0;
  for (const Json& shard : json["shards"].items) {
    description.shards.push_back(shard_from(shard));
    stored += description.shards.back().footer.samples;
    if (stored > kMostSamples) fail("has more than the limit of {} samples", kMostSamples);
  }
  if (stored == 0 || description.copies == 0 || stored % description.copies != 0 ||
      stored / description.copies != description.samples)
    fail("is damaged: its counts of samples disagree");
  return description;
}

std::uint64_t Description::bytes() const {
  std::uint64_t total = 0;
  for (const ShardDescription& shard : shards) total += shard.footer.file_size();
  return total;
}

std::string to_json(const std::vector<FieldSummary>& fields) {
  return json_list(fields, field_json, true);
}

std::vector<FieldSummary> fields_from_json(const Json& list) {
  std::vector<FieldSummary> fields;
  for (const Json& json : list.items) {
    FieldSummary field{.name = json["name"].string(),
                       .kind = known(kind_named(json["kind"].string()), json["kind"]),
                       .smallest = shape_from(json["smallest"]),
                       .largest = shape_from(json["largest"]),
                       .stored_bytes = json["bytes"].count()};
    for (const Json& type : json["types"].items)
      field.types.push_back(known(type_named(type.string()), type));
    for (const Json& rate : json["sample_rates"].items) field.sample_rates.push_back(rate.count());
    fields.push_back(std::move(field));
  }
  return fields;
}

std::string to_json(const Description& description) {
  return with_checksum(fmt::format(R"({{
  "format": "stoker-pack",
  "version": {},
  "samples": {},
  "copies": {},
  "shuffled": {},
  "skipped": {},
  "source_fingerprint": "{}",
  "fields": {},
  "classes": {},
  "shards": {},
)",
                                   kPackVersion, description.samples, description.copies,
                                   description.shuffled, description.skipped,
                                   description.source_fingerprint, to_json(description.fields),
                                   json_list(description.classes, json_string),
                                   json_list(description.shards, shard_json, true)));
}

Description read_description(const std::string& pack) {
  const std::string path = pack + kDescriptionFile;
  if (!exists(pack)) throw system_error(pack);
  if (!exists(path) && exists(pack + kWorkFolder))
    fail("{}: is unfinished; run the command that was packing it again, and it will resume", pack);
  if (!exists(path)) fail("{}: is not a pack: it has no {}", pack, kDescriptionFile + 1);
  Arena arena;
  return about(path, [&] { return parse_description(InputFile(path).read_all(arena)); });
}

}  // namespace stoker::data

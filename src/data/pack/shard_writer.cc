#include "data/pack/shard_writer.h"

#include <tuple>

#include "base/text.h"
#include "base/units.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/pack/description.h"
#include "data/pack/number_table.h"

namespace stoker::data {
namespace {

// Whole, aligned pieces let the kernel cache the file in large pages, which are faster to map.
constexpr std::size_t kWriteSize = 2 << 20;

std::string notes_json(const ShardNotes& notes) {
  return fmt::format(
      R"({{"fields": {}, "skipped": {}, "audio_ending_early": {}, "source_stamp": "{:016x}"}})",
      to_json(notes.fields),
      json_list(notes.skipped, [](const SkippedSample& sample) { return to_json(sample); }),
      json_list(notes.audio_ending_early, json_string), notes.source_stamp);
}

}  // namespace

std::string to_json(const SkippedSample& sample) {
  return fmt::format(R"({{"key": {}, "reason": {}}})", json_string(sample.key),
                     json_string(sample.reason));
}

ShardFooter read_footer(const InputFile& shard) {
  Arena arena;
  const auto footer = load<ShardFooter>(
      shard.read(shard.size() - sizeof(ShardFooter), sizeof(ShardFooter), arena).data());
  if (footer.magic != ShardFooter::kMagic || footer.file_size() != shard.size())
    fail("is damaged or cut short");
  return footer;
}

ShardNotes read_notes(const InputFile& shard, const ShardFooter& footer) {
  Arena arena;
  const std::string_view text =
      shard.read(footer.index_offset + footer.index_bytes, footer.notes_bytes, arena);
  if (checksum(text) != footer.notes_checksum) fail("is damaged: its notes fail their checksum");
  const Json json = parse_json(text);
  ShardNotes notes{fields_from_json(json["fields"])};
  for (const Json& sample : json["skipped"].items)
    notes.skipped.push_back({sample["key"].string(), sample["reason"].string()});
  for (const Json& key : json["audio_ending_early"].items)
    notes.audio_ending_early.push_back(key.string());
  if (const int stamp = index_by_name(json.items, "source_stamp"); stamp >= 0)
    notes.source_stamp = parse_integer<std::uint64_t>(json.items[stamp].text, 16).value_or(0);
  return notes;
}

ShardWriter::ShardWriter(const std::string& path, const std::string& draft_folder,
                         const std::vector<FieldSpec>& fields)
    : file_(path, draft_folder), fields_(fields) {
  for (const FieldSpec& field : fields) notes_.fields.push_back({field.name, field.kind});
}

void ShardWriter::write(std::string_view bytes) {
  size_ += bytes.size();
  while (pending_.size() + bytes.size() >= kWriteSize) {
    const std::size_t taken = kWriteSize - pending_.size();
    file_.write(pending_.append(bytes.substr(0, taken)));
    bytes.remove_prefix(taken);
    pending_.clear();
  }
  pending_ += bytes;
}

void ShardWriter::add(std::span<const Value> values) {
  index_.push_back(size_);
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    const auto& [layout, raw] = values[field];
    if (raw.size() > kLargestValue)
      fail("field {} is larger than the limit of {}", fields_[field].name,
           format_bytes(kLargestValue));
    arena_.reset();
    Codec codec = layout.type == Type::Encoded ? Codec::None : fields_[field].codec;
    std::string_view stored = compress(codec, raw, size_of(layout.type), arena_);
    if (stored.empty()) std::tie(codec, stored) = std::pair(Codec::None, raw);
    index_.insert(index_.end(),
                  {stored.size(), static_cast<std::uint32_t>(checksum(stored)),
                   static_cast<std::uint64_t>(codec), static_cast<std::uint64_t>(layout.type),
                   layout.sample_rate, static_cast<std::uint64_t>(layout.shape.rank)});
    index_.insert(index_.end(), layout.shape.sizes.begin(), layout.shape.sizes.end());
    notes_.fields[field].include(layout, stored.size());
    write(stored);
  }
}

void ShardWriter::commit() {
  const std::size_t columns = first_column(fields_.size());
  const std::string index = NumberTable::encode(index_, columns);
  const std::string notes = notes_json(notes_);
  const ShardFooter footer{index_.size() / columns, size_,        index.size(),
                           checksum(index),         notes.size(), checksum(notes)};
  write(index);
  write(notes);
  write(bytes_of(footer));
  file_.write(pending_);
  file_.sync();
  // If it is there already, another process has written it, and it is checked like any other.
  file_.publish();
}

}  // namespace stoker::data

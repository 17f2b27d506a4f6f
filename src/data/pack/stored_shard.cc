#include "data/pack/stored_shard.h"

#include <numeric>

#include "data/common/fail.h"

namespace stoker::data {

StoredShard::StoredShard(const std::string& path, std::vector<FieldSpec> fields)
    : fields_(std::move(fields)),
      file_(about(path, [&] { return InputFile(path); })),
      footer_(about(path, [&] { return read_footer(file_); })),
      notes_(about(path, [&] { return read_notes(file_, footer_); })),
      index_(path, footer_, notes_.fields),
      field_numbers_(fields_.size()),
      entries_(fields_.size()) {
  if (notes_.fields.size() != fields_.size()) fail("{}: belongs to another pack", path);
  std::iota(field_numbers_.begin(), field_numbers_.end(), 0);
}

bool StoredShard::holds(const Entry& entry, const char* stored, const Value& value, Codec wanted) {
  const Layout& layout = value.layout;
  if (entry.layout.type != layout.type || entry.layout.sample_rate != layout.sample_rate ||
      entry.layout.shape != layout.shape || index_.unpack(entry, stored, arena_) != value.bytes)
    return false;
  if (entry.codec == wanted || layout.type == Type::Encoded) return true;
  // A value that does not shrink is stored plain under any codec.
  return entry.codec == Codec::None &&
         compress(wanted, value.bytes, size_of(layout.type), arena_).empty();
}

std::vector<std::string> StoredShard::differing_fields(std::size_t row,
                                                       std::span<const Value> values) {
  if (row >= rows()) fail("{}: has too few samples", index_.path());
  index_.find(row, field_numbers_, entries_.data());
  std::vector<std::string> differing;
  for (const int field : field_numbers_) {
    const Entry& entry = entries_[field];
    arena_.reset();
    const char* stored = about(
        index_.path(), [&] { return file_.read(entry.offset, entry.stored_size, arena_).data(); });
    index_.verify(row, field, entry, stored);
    if (!holds(entry, stored, values[field], fields_[field].codec))
      differing.push_back(fields_[field].name);
  }
  return differing;
}

}  // namespace stoker::data

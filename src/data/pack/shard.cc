#include "data/pack/shard.h"

#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/formats/image.h"
#include "data/pack/shard_writer.h"

namespace stoker::data {
namespace {

InputFile open_shard(const std::string& path, const ShardFooter& footer) {
  InputFile file(path);
  require_size(file.size(), footer);
  if (read_footer(file) != footer) fail("is damaged, or belongs to another pack");
  return file;
}

NumberTable read_index(const std::string& path, const ShardFooter& footer, std::size_t fields,
                       const Object* remote) {
  if (remote != nullptr) require_size(remote->size, footer);
  const std::optional<InputFile> file =
      remote != nullptr ? std::nullopt : std::optional(open_shard(path, footer));
  std::string bytes;
  bytes.reserve(footer.index_bytes + sizeof(std::uint64_t));
  bytes.resize(footer.index_bytes);
  file ? file->read(footer.index_offset, bytes.size(), bytes.data())
       : remote->read(footer.index_offset, bytes.size(), bytes.data());
  if (checksum(bytes) != footer.index_checksum) fail("is damaged: its index fails its checksum");
  return {std::move(bytes), footer.samples, first_column(fields)};
}

bool suits_its_kind(const Layout& layout) {
  const bool is_picture = layout.type == Type::Encoded || layout.type == Type::Rgb;
  switch (layout.kind) {
    case Kind::Array: return !is_picture;
    case Kind::Audio: return !is_picture && layout.shape.rank >= 1 && layout.shape.rank <= 2;
    case Kind::Image:
      return is_picture && layout.shape.rank == 2 && layout.shape.elements() - 1 < kMostPixels;
    default: return layout.type == Type::UInt8 && layout.shape.rank == 1;
  }
}

}  // namespace

void require_size(std::uint64_t size, const ShardFooter& footer) {
  if (size != footer.file_size())
    fail("is {}: it has {} bytes, not {}", size < footer.file_size() ? "cut short" : "damaged",
         size, footer.file_size());
}

Shard::Shard(std::string path, const ShardFooter& footer, const std::vector<FieldSummary>& fields,
             std::shared_ptr<const Object> remote)
    : path_(std::move(path)),
      footer_(footer),
      fields_(fields),
      remote_(std::move(remote)),
      index_(about(path_, [&] { return read_index(path_, footer, fields.size(), remote_.get()); })),
      verified_(divide_up(footer.samples * fields.size(), 64)) {}

void Shard::refuse_entry() const {
  fail("{}: is damaged: its index has an impossible entry", path_);
}

std::uint64_t Shard::record_offset(std::size_t row) const {
  if (row == footer_.samples) return footer_.index_offset;
  const std::uint64_t offset = index_.get(index_.row(row), 0);
  if (offset > footer_.index_offset) refuse_entry();
  return offset;
}

std::uint64_t Shard::records_end(std::size_t first, std::size_t count) const {
  for (std::size_t row = first; row < first + count; ++row) {
    if (row >= footer_.samples || record_offset(row) > record_offset(row + 1)) refuse_entry();
  }
  return record_offset(first + count);
}

void Shard::read_layout(const char* row, int field, Entry& entry) const {
  const auto number = [&](int column) { return index_.get(row, first_column(field) + column); };
  const std::uint64_t codec = number(kCodec);
  const std::uint64_t type = number(kType);
  const std::uint64_t rank = number(kRank);
  if (codec >= kCodecCount || type >= kTypeCount || rank > kMostAxes) refuse_entry();
  entry.codec = static_cast<Codec>(codec);
  entry.checksum = number(kChecksum);
  Layout& layout = entry.layout = {fields_[field].kind, static_cast<Type>(type),
                                   static_cast<std::uint32_t>(number(kSampleRate))};
  layout.shape.rank = static_cast<int>(rank);
  for (int axis = 0; axis < layout.shape.rank; ++axis)
    layout.shape.sizes[axis] = number(kFirstSize + axis);

  const bool is_plain = entry.codec == Codec::None;
  const bool size_is_right = layout.type == Type::Encoded ? is_plain
                             : is_plain                   ? layout.raw_bytes() == entry.stored_size
                                                          : layout.raw_bytes() <= kLargestValue;
  if (!size_is_right || !suits_its_kind(layout)) refuse_entry();
}

void Shard::find(std::size_t row, std::span<const int> fields, Entry* entries) const {
  const char* numbers = index_.row(row);
  const std::uint64_t end = record_offset(row + 1);
  std::uint64_t offset = record_offset(row);
  for (int field = 0; !fields.empty(); ++field) {
    const std::uint64_t size = index_.get(numbers, first_column(field) + kStoredSize);
    if (size > kLargestValue || offset + size > end) refuse_entry();
    if (field == fields.front()) {
      entries->offset = offset;
      entries->stored_size = size;
      read_layout(numbers, field, *entries++);
      fields = fields.subspan(1);
    }
    offset += size;
  }
}

void Shard::verify(std::size_t row, int field, const Entry& entry, const char* stored) const {
  if (static_cast<std::uint32_t>(checksum({stored, entry.stored_size})) != entry.checksum)
    fail("{}: is damaged: field {} of its sample {} fails its checksum", path_, fields_[field].name,
         row);
}

std::string_view Shard::unpack(const Entry& entry, const char* stored, Arena& scratch) const {
  if (entry.codec == Codec::None) return {stored, entry.stored_size};
  return about(path_, [&] {
    return decompress(entry.codec, {stored, entry.stored_size}, entry.layout.raw_bytes(),
                      size_of(entry.layout.type), scratch);
  });
}

const char* Shard::mapped() const {
  const auto map = [&] { return std::make_unique<Mapping>(open_shard(path_, footer_)); };
  return mapping_.get([&] { return about(path_, map); }).data();
}

void Shard::require_intact() const {
  const char* last = mapped() + footer_.file_size() - sizeof footer_;
  std::atomic_thread_fence(std::memory_order_acquire);  // After the reads that this vouches for.
  if (load<ShardFooter>(last) != footer_)
    fail("{}: was cut short, overwritten or became unreadable while it was open", path_);
}

}  // namespace stoker::data

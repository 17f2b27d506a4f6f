#include <algorithm>

#include "base/text.h"
#include "data/catalog/sample_files.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/common/parallel.h"
#include "data/formats/signature.h"
#include "data/formats/tar.h"
#include "data/formats/text.h"
#include "data/records/records.h"
#include "data/records/tar_index.h"

namespace stoker::data {
namespace {

using Member = TarIndex::Member;

struct Part {
  enum class Is { Media, Number, Text, Bytes };

  const Member* member;
  Is is;
  Format format;
  std::string_view field;
};

// `1.jpg` gives `image`, `1.cls` gives `label`, and `1.depth.png` gives `depth`.
Part part_for(const TarIndex& index, std::span<const Member> sample, const Member& member) {
  constexpr std::array<std::string_view, 5> kDefaults = {"array", "", "audio", "image", "text"};
  const std::string_view suffix = index.suffix(member);
  const std::size_t dot = suffix.rfind('.');
  const std::string_view extension = suffix.substr(dot + 1);
  const std::optional<Format> format = format_for(extension);
  const Part::Is is =
      format ? Part::Is::Media
      : is_one_of(extension, {"cls", "cls2", "class", "count", "index", "inx", "id"})
          ? Part::Is::Number
      : is_one_of(extension, {"json", "text", "transcript"}) ? Part::Is::Text
                                                             : Part::Is::Bytes;
  Part part{&member, is, format.value_or(Format::Text),
            is == Part::Is::Bytes ? suffix : suffix.substr(0, dot)};
  if (suffix == "cls") part.field = "label";
  if (!format || dot != std::string_view::npos) return part;
  // Beside a JPEG, a PNG is `png`.
  const auto comes_first = [&](const Member& other) {
    return index.suffix(other) < suffix && format_for(index.suffix(other)) == format;
  };
  if (std::ranges::none_of(sample, comes_first)) part.field = kDefaults[static_cast<int>(*format)];
  return part;
}

void collect(const Part& part, std::string_view bytes, SampleCollector& collector) {
  if (part.is == Part::Is::Bytes) return collector.add(part.field, byte_string(Kind::Bytes, bytes));
  if (part.is != Part::Is::Number) return collector.read_bytes(bytes, part.format, part.field);
  const auto number = parse_integer<std::int64_t>(trim(read_text(bytes, collector.arena())));
  if (!number) fail("is not a whole number");
  collector.add(part.field, {{.type = Type::Int64}, collector.arena().keep(bytes_of(*number))});
}

class TarShards final : public Records {
 public:
  TarShards(const ObjectList& objects, const std::shared_ptr<Store>& store)
      : shards_(objects.size()) {
    for_each_index(objects.size(), reading_threads(), [&](std::size_t number) {
      about(objects[number]->name, [&] { shards_[number] = open_shard(objects[number], store); });
    });
    for (const IndexedShard& shard : shards_) {
      ends_.push_back(size() + shard.index.sample_ends.size());
      for (const Member& member : shard.index.members) bytes_ += member.size + 1.5 * kTarBlock;
    }
  }

  std::size_t size() const override { return ends_.empty() ? 0 : ends_.back(); }
  double bytes_per_sample() const override { return bytes_ / size(); }
  bool is_streamed() const override { return std::ranges::any_of(shards_, &IndexedShard::is_gzip); }
  bool is_slow_to_reach() const override { return is_url(shards_.front().object->path); }
  const std::string& file_of(std::size_t sample) const override {
    return find(sample).first.object->path;
  }

  std::string describe(std::size_t sample) const override {
    const auto [shard, members] = find(sample);
    return fmt::format("{}, sample {}", shard.object->name, shard.index.key(members.front()));
  }

  void read(std::size_t sample, SampleCollector& collector) const override {
    const auto [shard, members] = find(sample);
    const TarIndex& index = shard.index;
    const std::vector<Part> parts = parts_of(sample, collector.selection(), &collector);
    for_each_run(parts, [&, &object = *shard.object](std::uint64_t start, std::uint64_t size,
                                                     std::span<const Part> run) {
      char* const bytes = collector.arena().take(size);
      object.read(start, size, bytes);
      for (const Part& part : run) {
        const char* own = bytes + (part.member->offset - start);
        if (static_cast<std::uint32_t>(checksum({own - kTarBlock, kTarBlock})) !=
            part.member->header_checksum)
          fail("has changed since it was indexed");
        about(index.suffix(*part.member), [&] {
          collect(part, {own, part.member->size}, collector);
        });
      }
    });
    collector.imply("key", byte_string(Kind::Text, index.key(members.front())));
  }

  void expect(std::size_t sample, const Selection& selection) const override {
    for_each_run(parts_of(sample, selection, nullptr),
                 [&](std::uint64_t start, std::uint64_t size, std::span<const Part>) {
                   find(sample).first.object->expect(start, size);
                 });
  }

  std::optional<std::uint64_t> weight(std::size_t sample, std::string_view field) const override {
    const auto [shard, members] = find(sample);
    for (const Member& member : members) {
      const Part part = part_for(shard.index, members, member);
      if (part.field == field || part.format == Format::Npz) return member.size;
    }
    return 0;
  }

  std::vector<Block> blocks(std::uint64_t block_bytes) const override {
    std::vector<Block> blocks;
    std::uint32_t sample = 0;
    for (const IndexedShard& shard : shards_) {
      std::uint64_t start = 0;
      for (std::size_t row = 0; row < shard.index.sample_ends.size(); ++row, ++sample) {
        const std::uint64_t offset = shard.index.members_of(row).front().offset;
        if (row == 0 || (!shard.is_gzip && offset >= start + block_bytes)) {
          blocks.push_back({sample, 0});
          start = offset;
        }
        ++blocks.back().samples;
      }
    }
    return blocks;
  }

 private:
  struct IndexedShard {
    std::shared_ptr<const Object> object;
    bool is_gzip = false;
    TarIndex index;
  };

  static IndexedShard open_shard(std::shared_ptr<const Object> object,
                                 const std::shared_ptr<Store>& store) {
    // By its name if it is far away, where a look would cost a request.
    std::string head(is_url(object->path) ? 0 : std::min<std::uint64_t>(kTarBlock, object->size),
                     '\0');
    if (!head.empty()) object->read(0, head.size(), head.data());
    const bool is_deflated = head.empty()
                                 ? object->path.substr(0, object->path.find('?')).ends_with("gz")
                                 : is_gzip(head);
    if (const std::string_view format = format_by_signature(head);
        !is_deflated && !is_tar_header(head) && !format.empty())
      fail("is {}, and not a plain or gzipped tar file", format);
    if (is_deflated) object = inflate_object(std::move(object), store);
    TarIndex index = index_of(*object, *store);
    return {std::move(object), is_deflated, std::move(index)};
  }

  std::pair<const IndexedShard&, std::span<const Member>> find(std::size_t sample) const {
    const auto [shard, row] = locate_in(ends_, sample);
    return {shards_[shard], shards_[shard].index.members_of(row)};
  }

  std::vector<Part> parts_of(std::size_t sample, const Selection& selection,
                             SampleCollector* collector) const {
    const auto [shard, members] = find(sample);
    std::vector<Part> parts;
    for (const Member& member : members) {
      const Part part = part_for(shard.index, members, member);
      if (is_needed(part.format, part.field, selection)) {
        parts.push_back(part);
      } else if (collector != nullptr) {
        collector->wanted(part.field);
      }
    }
    return parts;
  }

  // Members that lie together are read at once, with their headers.
  template <typename Use>
  static void for_each_run(std::span<const Part> parts, const Use& use) {
    constexpr std::uint64_t kGapWorthReading = 16 << 10;
    const auto end_of = [](const Part& part) { return part.member->offset + part.member->size; };
    while (!parts.empty()) {
      std::size_t count = 1;
      while (count < parts.size() &&
             parts[count].member->offset - end_of(parts[count - 1]) <= kGapWorthReading)
        ++count;
      const std::uint64_t start = parts.front().member->offset - kTarBlock;
      use(start, end_of(parts[count - 1]) - start, parts.first(count));
      parts = parts.subspan(count);
    }
  }

  std::vector<IndexedShard> shards_;
  std::vector<std::uint64_t> ends_;
  double bytes_ = 0;
};

}  // namespace

void open_tar_shards(const ObjectList& shards, const std::shared_ptr<Store>& store,
                     Catalog& catalog) {
  catalog.records = std::make_shared<TarShards>(shards, store);
}

}  // namespace stoker::data

#include <algorithm>

#include <set>

#include "base/text.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/common/parallel.h"
#include "data/common/url_text.h"
#include "data/formats/text.h"
#include "data/loader/block_cache.h"
#include "data/loader/disk_watch.h"
#include "data/loader/source.h"
#include "data/pack/pack.h"

namespace stoker::data {
namespace {

class PackReader final : public Reader {
 public:
  PackReader(const Pack& pack, std::span<const int> fields, bool always_verify, BlockCache* blocks)
      : pack_(pack),
        fields_(fields),
        verifies_all_(always_verify || blocks || pack.is_remote()),
        blocks_(blocks) {}

  void open(std::span<const std::uint32_t> samples, Layout* layouts,
            const std::atomic<bool>& /*stopped*/) override {
    records_.clear();
    entries_.resize(samples.size() * fields_.size());
    if (is_mapped()) Mapping::guard();
    if (is_fetched()) open_shards_of(samples);
    for (const std::uint32_t sample : samples) {
      const auto [shard, row] = pack_.locate(sample);
      records_.push_back({&pack_.shard(shard), row});
      records_.back().shard->prefetch_row(row);
    }
    Entry* entries = entries_.data();
    for (std::size_t place = 0; place < samples.size(); ++place, entries += fields_.size()) {
      Record& record = records_[place];
      record.shard->find(record.row, fields_, entries);
      record.memory = blocks_ != nullptr
                          ? blocks_->wait_for(samples[place])
                          : ShardMemory{is_mapped() ? record.shard->mapped() : nullptr, 0};
    }
    for (const Entry& entry : entries_) *layouts++ = entry.layout;
    if (!is_mapped()) return;
    // Some file systems count no reads, but a fault is always counted.
    if (!disk_.was_being_read())
      static_cast<void>(*static_cast<const volatile char*>(address(0, 0)));
    if (disk_.is_being_read()) read_ahead(samples);
  }

  void expect(std::span<const std::uint32_t> samples) override {
    try {
      if (is_mapped() && disk_.was_being_read()) read_ahead(samples);
      if (is_fetched()) fetch_ahead(samples);
    } catch (const Error&) {
      // The batch that has those samples will tell of it.
    }
  }

  std::string_view bytes(std::size_t place, std::size_t field, Arena& scratch) override {
    Record& record = records_[place];
    if (record.memory.data == nullptr) fetch(record);
    const Entry& entry = entries_[place * fields_.size() + field];
    const char* stored = address(place, field);
    if (place + 1 < records_.size() && !is_fetched()) prefetch(place + 1, field);
    if (verifies_all_) {
      record.shard->verify(record.row, fields_[field], entry, stored);
    } else {
      record.shard->verify_once(record.row, fields_[field], entry, stored);
    }
    return record.shard->unpack(entry, stored, scratch);
  }

  void close() override {
    for (const Record& record : records_) {
      if (is_mapped() && record.memory.data != nullptr) record.shard->require_intact();
    }
  }

 private:
  struct Record {
    const Shard* shard;
    std::size_t row;
    ShardMemory memory;
  };

  bool is_mapped() const { return blocks_ == nullptr && !pack_.is_remote(); }
  bool is_fetched() const { return blocks_ == nullptr && pack_.is_remote(); }

  // Side by side, since each takes a few round trips.
  void open_shards_of(std::span<const std::uint32_t> samples) {
    std::vector<std::size_t> unopened;
    for (const std::uint32_t sample : samples) {
      if (const std::size_t shard = pack_.locate(sample).shard; opened_.insert(shard).second)
        unopened.push_back(shard);
    }
    if (unopened.size() > 1)
      for_each_index(unopened.size(), Helper::kConnections,
                     [&](std::size_t index) { pack_.shard(unopened[index]); });
  }

  static void fetch_ahead(const Shard& shard, std::size_t row) {
    shard.remote()->expect(shard.record_offset(row),
                           shard.records_end(row, 1) - shard.record_offset(row));
  }

  void fetch_ahead(std::span<const std::uint32_t> later) {
    for (const Record& record : records_) fetch_ahead(*record.shard, record.row);
    open_shards_of(later);
    for (const std::uint32_t sample : later) {
      const auto [shard, row] = pack_.locate(sample);
      fetch_ahead(pack_.shard(shard), row);
    }
  }

  // A batch's records are used one after the other.
  void fetch(Record& record) {
    const Shard& shard = *record.shard;
    const std::uint64_t start = shard.record_offset(record.row);
    const std::uint64_t size = shard.records_end(record.row, 1) - start;
    fetched_.reset();
    char* const bytes = fetched_.take(size);
    about(shard.path(), [&] { shard.remote()->read(start, size, bytes); });
    record.memory = {bytes, start};
  }

  const char* address(std::size_t place, std::size_t field) const {
    return records_[place].memory.at(entries_[place * fields_.size() + field].offset);
  }

  // The processor finds its own way through a long value, but not to the start of the next.
  void prefetch(std::size_t place, std::size_t field) const {
    constexpr std::size_t kLine = 64;
    constexpr std::size_t kMost = 512;
    const char* start = address(place, field);
    const std::size_t size = std::min(kMost, entries_[place * fields_.size() + field].stored_size);
    for (std::size_t at = 0; at < size; at += kLine) __builtin_prefetch(start + at);
  }

  void read_ahead(std::span<const std::uint32_t> samples) const {
    constexpr std::ptrdiff_t kGapWorthReading = 4096;
    std::vector<Entry> entries(fields_.size());
    const char* start = nullptr;
    const char* end = nullptr;
    for (const std::uint32_t sample : samples) {
      const auto [number, row] = pack_.locate(sample);
      const Shard& shard = pack_.shard(number);
      shard.find(row, fields_, entries.data());
      for (const Entry& entry : entries) {
        const char* next = shard.mapped() + entry.offset;
        if (next < end || next - end > kGapWorthReading) {
          Mapping::read_ahead(start, end - start);
          start = next;
        }
        end = next + entry.stored_size;
      }
    }
    Mapping::read_ahead(start, end - start);
  }

  const Pack& pack_;
  std::span<const int> fields_;
  bool verifies_all_;
  BlockCache* blocks_;
  DiskWatch disk_;
  std::vector<Record> records_;
  std::vector<Entry> entries_;
  std::set<std::size_t> opened_;
  Arena fetched_;
};

// A pack does not record it, and stoker.pack lets fields have any names.
std::string find_label_field(const Description& pack) {
  const auto holds_integers = [](const FieldSummary& field) {
    return field.kind == Kind::Array && field.largest.rank <= 1 &&
           std::all_of(field.types.begin(), field.types.end(),
                       [](Type type) { return type >= Type::Int8 && type <= Type::UInt64; });
  };
  // Where there are classes, a label of text is not what they number.
  for (const bool takes_text : {pack.classes.empty(), true}) {
    for (const std::string_view name : {"label", "class", "category", "target", "labels"}) {
      for (const FieldSummary& field : pack.fields) {
        if (lower_case(field.name) == name &&
            (holds_integers(field) || (takes_text && field.kind == Kind::Text)))
          return field.name;
      }
    }
  }
  std::vector<std::string> numbers;
  for (const FieldSummary& field : pack.fields) {
    const auto others = {"id", "idx", "index", "length", "rate"};
    if (holds_integers(field) && field.largest.rank == 0 &&
        std::none_of(others.begin(), others.end(),
                     [&](auto end) { return field.name.ends_with(end); }))
      numbers.push_back(field.name);
  }
  return numbers.size() == 1 && !pack.classes.empty() ? numbers[0] : "";
}

class PackSource final : public Source {
 public:
  PackSource(const std::string& path, const std::vector<std::string>& wanted, bool always_verify,
             std::shared_ptr<Store> store)
      : pack_(path, std::move(store)), always_verify_(always_verify) {
    std::vector<std::string> names;
    for (const FieldSummary& field : pack_.description().fields) {
      if (wanted.empty() || has(wanted, field.name)) {
        numbers_.push_back(static_cast<int>(names.size()));
        fields_.push_back(field);
      }
      names.push_back(field.name);
    }
    for (const std::string& name : wanted) {
      if (!has(names, name))
        fail("{}: has no field {}; it has {}", without_keys(path), name, join(names, ", "));
    }
    if (fields_.empty()) fail("{}: has no fields", path);
  }

  std::uint64_t size() const override { return pack_.description().samples; }
  const std::vector<FieldSummary>& fields() const override { return fields_; }
  std::vector<std::string> classes() const override { return pack_.description().classes; }
  std::string label_field() const override { return find_label_field(pack_.description()); }
  const Pack* pack() const override { return &pack_; }

  Blocks blocks(std::uint64_t epoch, std::uint64_t block_bytes) const override {
    const Description& pack = pack_.description();
    return {cut_into_blocks(pack_, copy_for_epoch(pack_, epoch), block_bytes),
            1.0 * pack.bytes() / pack.copies / pack.samples};
  }

  std::unique_ptr<Reader> reader(BlockCache* blocks) const override {
    return std::make_unique<PackReader>(pack_, numbers_, always_verify_, blocks);
  }

  std::uint64_t weight(std::uint32_t sample, int field) const override {
    const auto [shard, row] = pack_.locate(sample);
    Entry entry{};
    pack_.shard(shard).find(row, {&numbers_[field], 1}, &entry);
    const Layout& layout = entry.layout;
    return layout.kind == Kind::Audio ? layout.shape.sizes[0] : layout.shape.elements();
  }

  std::string describe(std::uint32_t sample) const override {
    const auto [number, row] = pack_.locate(sample);
    const Shard& shard = pack_.shard(number);
    const int key = index_by_name(pack_.description().fields, "key");
    if (key < 0 || pack_.description().fields[key].kind != Kind::Text)
      return fmt::format("{}, sample {}", shard.path(), row);
    PackReader reader(pack_, {&key, 1}, true, nullptr);
    Layout layout;
    Arena arena;
    reader.open({&sample, 1}, &layout, false);
    return fmt::format("{}, sample {}", shard.path(), reader.bytes(0, 0, arena));
  }

 private:
  Pack pack_;
  bool always_verify_;
  std::vector<int> numbers_;
  std::vector<FieldSummary> fields_;
};

}  // namespace

std::unique_ptr<Source> open_pack_source(const std::string& path,
                                         const std::vector<std::string>& fields, bool always_verify,
                                         std::shared_ptr<Store> store) {
  return std::make_unique<PackSource>(path, fields, always_verify, std::move(store));
}

}  // namespace stoker::data

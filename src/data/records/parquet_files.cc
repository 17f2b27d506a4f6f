#include <algorithm>

#include "base/text.h"
#include "data/catalog/sample_files.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/common/parallel.h"
#include "data/formats/json.h"
#include "data/records/records.h"

namespace stoker::data {
namespace {

// python/stoker/helper/parquet.py decodes one column of one row group at a time, to: the number of
// rows; for each row, where its bytes end, or the complement of that if it is null; the shape of an
// element of a list, after its rank; and the bytes. All of those numbers are 64-bit.
class DecodedColumn {
 public:
  explicit DecodedColumn(MemoryCache::Bytes bytes) : bytes_(std::move(bytes)) {}

  std::optional<std::string_view> cell(std::size_t row) const {
    const std::int64_t rows = number(0);
    const auto end_of = [&](std::size_t each) {
      return std::max(number(1 + each), ~number(1 + each));
    };
    if (std::cmp_greater_equal(row, rows)) fail("has fewer rows than it says");
    if (number(1 + row) < 0) return std::nullopt;
    const std::int64_t start = row == 0 ? 0 : end_of(row - 1);
    return std::string_view(*bytes_).substr(sizeof rows * (2 + rows + number(1 + rows)) + start,
                                            end_of(row) - start);
  }

  Shape shape_of_list(std::uint64_t elements) const {
    const std::int64_t rows = number(0);
    Shape shape{1, {1}};
    for (int axis = 0; axis < number(1 + rows); ++axis) shape.append(number(2 + rows + axis));
    shape.sizes[0] = elements / std::max<std::uint64_t>(shape.elements(), 1);
    return shape;
  }

 private:
  std::int64_t number(std::size_t place) const {
    return load<std::int64_t>(&(*bytes_)[place * sizeof(std::int64_t)]);
  }

  MemoryCache::Bytes bytes_;
};

struct ParquetColumn {
  std::string name;
  Kind kind = Kind::Array;
  Type type = Type::UInt8;
  bool holds_lists = false;

  bool operator==(const ParquetColumn&) const = default;
  Format format() const {
    return kind == Kind::Audio ? Format::Audio : kind == Kind::Image ? Format::Image : Format::Text;
  }
};

class ParquetFiles final : public Records {
 public:
  ParquetFiles(const ObjectList& files, std::shared_ptr<Store> store, Catalog& catalog)
      : store_(std::move(store)) {
    std::vector<Json> outlines(files.size());
    for_each_index(files.size(), reading_threads(), [&](std::size_t index) {
      outlines[index] = about(files[index]->name, [&] {
        return parse_json(store_->services().helper.ask(
            fmt::format(R"(["outline", {}])", json_string(files[index]->path))));
      });
    });
    for (std::size_t index = 0; index < files.size(); ++index)
      about(files[index]->name, [&] { add(files[index], outlines[index]); });
    for (const Json& label : outlines.front()["labels"].items) {
      Catalog::Label& named = catalog.named_labels.emplace_back();
      named.field = label["field"].string();
      for (const Json& name : label["classes"].items) named.classes.push_back(name.string());
    }
    for (const Json& outline : outlines) {
      if (outline["labels"].dump() != outlines.front()["labels"].dump())
        fail("{}: its files name different classes", catalog.origin);
    }
  }

  std::size_t size() const override { return ends_.empty() ? 0 : ends_.back(); }
  double bytes_per_sample() const override { return bytes_ / size(); }
  bool is_streamed() const override { return true; }
  bool is_slow_to_reach() const override { return true; }
  const std::string& file_of(std::size_t sample) const override {
    return groups_[locate_in(ends_, sample).first].file->path;
  }
  std::optional<std::uint64_t> weight(std::size_t /*sample*/,
                                      std::string_view /*field*/) const override {
    return std::nullopt;
  }

  std::string describe(std::size_t sample) const override {
    const auto [group, row] = locate_in(ends_, sample);
    return fmt::format("{}, row {}", groups_[group].file->name, groups_[group].first_row + row);
  }

  void read(std::size_t sample, SampleCollector& collector) const override {
    const auto [group, row] = locate_in(ends_, sample);
    for (const ParquetColumn& column : columns_) {
      if (!is_needed(column.format(), column.name, collector.selection())) {
        collector.wanted(column.name);
        continue;
      }
      try {
        collect(column, DecodedColumn(decode(groups_[group], column)), row, collector);
      } catch (const Error& error) {
        fail("column {}: {}", column.name, error.what());
      }
    }
  }

  void expect(std::size_t sample, const Selection& selection) const override {
    const RowGroup& group = groups_[locate_in(ends_, sample).first];
    Store::Services& services = store_->services();
    for (const ParquetColumn& column : columns_) {
      const std::uint64_t key = key_of(group, column);
      if (!is_needed(column.format(), column.name, selection) || services.memory.find(key))
        continue;
      services.prefetcher.post(key, [&services, key, question = question_for(group, column)] {
        services.memory.get(key, [&] { return MemoryCache::Made{services.helper.ask(question)}; });
      });
    }
  }

  std::vector<Block> blocks(std::uint64_t /*block_bytes*/) const override {
    std::vector<Block> blocks;
    std::uint32_t first = 0;
    for (const std::uint64_t end : ends_) {
      blocks.push_back({first, static_cast<std::uint32_t>(end - first)});
      first = end;
    }
    return blocks;
  }

 private:
  struct RowGroup {
    std::shared_ptr<const Object> file;
    std::string version;
    std::size_t number;
    std::uint64_t first_row;
  };

  void add(const std::shared_ptr<const Object>& file, const Json& outline) {
    std::vector<ParquetColumn> columns;
    for (const Json& column : outline["columns"].items) {
      columns.push_back({column["name"].string(),
                         kind_named(column["kind"].string()).value_or(Kind::Bytes),
                         type_named(column["type"].string()).value_or(Type::UInt8),
                         column["lists"].text == "true"});
    }
    const std::vector<Json>& groups = outline["groups"].items;
    if (groups_.empty()) columns_ = columns;
    const auto is_missing = [&](const ParquetColumn& column) { return !has(columns, column); };
    if (const auto other = std::ranges::find_if(columns_, is_missing);
        other != columns_.end() && !groups.empty())
      fail("lacks the column {} of {}, or has it in another type", other->name,
           groups_.front().file->name);
    std::uint64_t first_row = 0;
    for (std::size_t number = 0; number < groups.size(); first_row += groups[number++].count()) {
      if (groups[number].count() == 0) continue;
      groups_.push_back({file, outline["version"].string(), number, first_row});
      ends_.push_back(size() + groups[number].count());
    }
    bytes_ += outline["bytes"].count();
    // Otherwise the columns of one row could push each other out.
    store_->keep_at_least(kGroupsInUse * columns_.size());
  }

  static std::uint64_t key_of(const RowGroup& group, const ParquetColumn& column) {
    return checksum(column.name, group.file->identity + group.number);
  }

  static std::string question_for(const RowGroup& group, const ParquetColumn& column) {
    return fmt::format(R"(["column", {}, {}, {}, {}])", json_string(group.file->path),
                       json_string(group.version), group.number, json_string(column.name));
  }

  MemoryCache::Bytes decode(const RowGroup& group, const ParquetColumn& column) const {
    Store::Services& services = store_->services();
    const std::uint64_t key = key_of(group, column);
    if (MemoryCache::Bytes known = services.memory.find(key)) return known;
    return services.memory.get(
        key, [&] { return MemoryCache::Made{services.helper.ask(question_for(group, column))}; });
  }

  static void collect(const ParquetColumn& column, const DecodedColumn& decoded, std::size_t row,
                      SampleCollector& collector) {
    const std::optional<std::string_view> cell = decoded.cell(row);
    if (!cell) fail("is null; leave the column out with fields=, or the row with --skip-bad");
    const std::string_view bytes = collector.arena().keep(*cell);
    if (column.kind == Kind::Image || column.kind == Kind::Audio)
      return collector.read_bytes(bytes, column.format(), column.name);
    if (column.kind != Kind::Array)
      return collector.add(column.name, byte_string(column.kind, bytes));
    const Shape shape =
        column.holds_lists ? decoded.shape_of_list(bytes.size() / size_of(column.type)) : Shape();
    const Layout layout{.type = column.type, .shape = shape};
    if (layout.raw_bytes() != bytes.size()) fail("is not of the type that its file gives");
    collector.add(column.name, {layout, bytes});
  }

  static constexpr std::size_t kGroupsInUse = 3;

  std::shared_ptr<Store> store_;
  std::vector<ParquetColumn> columns_;
  std::vector<RowGroup> groups_;
  std::vector<std::uint64_t> ends_;
  double bytes_ = 0;
};

}  // namespace

void open_parquet_files(const ObjectList& files, const std::shared_ptr<Store>& store,
                        Catalog& catalog) {
  catalog.records = std::make_shared<ParquetFiles>(files, store, catalog);
}

}  // namespace stoker::data

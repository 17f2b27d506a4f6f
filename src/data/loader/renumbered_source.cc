#include "base/text.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/loader/source.h"

namespace stoker::data {
namespace {

std::int64_t load_integer(const char* at, Type type) {
  switch (type) {
    case Type::Int8: return load<std::int8_t>(at);
    case Type::Int16: return load<std::int16_t>(at);
    case Type::Int32: return load<std::int32_t>(at);
    case Type::Int64:
    case Type::UInt64: return load<std::int64_t>(at);
    case Type::UInt8: return load<std::uint8_t>(at);
    case Type::UInt16: return load<std::uint16_t>(at);
    case Type::UInt32: return load<std::uint32_t>(at);
    default: fail("its label is {}, which numbers no classes", name_of(type));
  }
}

Layout as_class_numbers(const Layout& layout) {
  return {.type = Type::Int64, .shape = layout.kind == Kind::Text ? Shape{} : layout.shape};
}

class RenumberedReader final : public Reader {
 public:
  RenumberedReader(const Source& source, BlockCache* blocks, std::size_t label,
                   const ClassNumbers& numbers)
      : source_(source), reader_(source.reader(blocks)), label_(label), numbers_(numbers) {}

  void open(std::span<const std::uint32_t> samples, Layout* layouts,
            const std::atomic<bool>& stopped) override {
    reader_->open(samples, layouts, stopped);
    samples_ = samples;
    stored_.clear();
    for (std::size_t place = 0; place < samples.size(); ++place) {
      Layout& layout = layouts[place * source_.fields().size() + label_];
      layout = as_class_numbers(stored_.emplace_back(layout));
    }
  }

  void expect(std::span<const std::uint32_t> samples) override { reader_->expect(samples); }
  void close() override { reader_->close(); }

  std::string_view bytes(std::size_t place, std::size_t field, Arena& scratch) override {
    const std::string_view bytes = reader_->bytes(place, field, scratch);
    if (field != label_) return bytes;
    try {
      return renumber({stored_[place], bytes}, scratch);
    } catch (const Error& error) {
      fail("{}: {}", source_.describe(samples_[place]), error.what());
    }
  }

 private:
  std::int64_t number_of(std::string_view label) const {
    const auto found = numbers_.find(label);
    if (found == numbers_.end()) fail("its label {} is not among the classes", shorten(label, 60));
    return found->second;
  }

  std::string_view renumber(const Value& label, Arena& scratch) const {
    if (label.layout.kind == Kind::Text) return scratch.keep(bytes_of(number_of(label.bytes)));
    const Layout layout = as_class_numbers(label.layout);
    char* memory = scratch.take(layout.raw_bytes());
    const Type type = label.layout.type;
    for (std::size_t at = 0; at < layout.shape.elements(); ++at) {
      const std::int64_t stored = load_integer(&label.bytes[at * size_of(type)], type);
      const std::string name = std::to_string(stored);
      // A negative number marks a sample with no label.
      reinterpret_cast<std::int64_t*>(memory)[at] =
          stored < 0 && !numbers_.contains(name) ? stored : number_of(name);
    }
    return {memory, layout.raw_bytes()};
  }

  const Source& source_;
  std::unique_ptr<Reader> reader_;
  std::size_t label_;
  const ClassNumbers& numbers_;
  std::span<const std::uint32_t> samples_;
  std::vector<Layout> stored_;
};

class RenumberedSource final : public Source {
 public:
  RenumberedSource(std::shared_ptr<const Source> source, ClassNumbers numbers)
      : source_(std::move(source)),
        numbers_(std::move(numbers)),
        fields_(source_->fields()),
        label_(index_by_name(fields_, source_->label_field())) {
    if (label_ < 0) fail("there is no label to number");
    FieldSummary& label = fields_[label_];
    if (label.kind != Kind::Text && label.kind != Kind::Array)
      fail("field {} is {}, which numbers no classes", label.name, name_of(label.kind));
    if (label.kind == Kind::Text) label = {label.name};
    label.types = {Type::Int64};
  }

  std::uint64_t size() const override { return source_->size(); }
  const std::vector<FieldSummary>& fields() const override { return fields_; }
  std::vector<std::string> classes() const override { return source_->classes(); }
  std::string label_field() const override { return source_->label_field(); }
  std::vector<std::string> notes() const override { return source_->notes(); }
  const Pack* pack() const override { return source_->pack(); }
  Blocks blocks(std::uint64_t epoch, std::uint64_t block_bytes) const override {
    return source_->blocks(epoch, block_bytes);
  }
  double streamed_bytes() const override { return source_->streamed_bytes(); }
  bool has_weights() const override { return source_->has_weights(); }
  std::string describe(std::uint32_t sample) const override { return source_->describe(sample); }

  std::uint64_t weight(std::uint32_t sample, int field) const override {
    return source_->weight(sample, field);
  }

  std::unique_ptr<Reader> reader(BlockCache* blocks) const override {
    return std::make_unique<RenumberedReader>(*source_, blocks, label_, numbers_);
  }

 private:
  std::shared_ptr<const Source> source_;
  ClassNumbers numbers_;
  std::vector<FieldSummary> fields_;
  int label_;
};

}  // namespace

std::unique_ptr<Source> with_renumbered_labels(std::shared_ptr<const Source> source,
                                               ClassNumbers numbers) {
  return std::make_unique<RenumberedSource>(std::move(source), std::move(numbers));
}

}  // namespace stoker::data

#include <algorithm>

#include "base/text.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/loader/source.h"
#include "data/pack/format.h"
#include "data/records/records.h"

namespace stoker::data {
namespace {

struct JoinedPart {
  std::shared_ptr<const Source> source;
  std::vector<int> fields;  // Its own number for each of the whole's.
};

class JoinedReader final : public Reader {
 public:
  JoinedReader(const std::vector<JoinedPart>& parts, const std::vector<std::uint64_t>& ends)
      : parts_(parts), ends_(ends), samples_(parts.size()) {
    for (const JoinedPart& part : parts) readers_.push_back(part.source->reader(nullptr));
  }

  void open(std::span<const std::uint32_t> samples, Layout* layouts,
            const std::atomic<bool>& stopped) override {
    for (std::vector<std::uint32_t>& own : samples_) own.clear();
    places_.clear();
    for (const std::uint32_t sample : samples) {
      const auto [part, own] = locate_in(ends_, sample);
      places_.emplace_back(part, samples_[part].size());
      samples_[part].push_back(own);
    }
    const std::size_t width = parts_.front().fields.size();
    std::vector<std::vector<Layout>> own(parts_.size());
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      own[part].resize(samples_[part].size() * width);
      if (!samples_[part].empty()) readers_[part]->open(samples_[part], own[part].data(), stopped);
    }
    for (const auto& [part, place] : places_) {
      for (const int field : parts_[part].fields) *layouts++ = own[part][place * width + field];
    }
  }

  void expect(std::span<const std::uint32_t> samples) override {
    std::vector<std::vector<std::uint32_t>> later(parts_.size());
    for (const std::uint32_t sample : samples) {
      const auto [part, own] = locate_in(ends_, sample);
      later[part].push_back(own);
    }
    for (std::size_t part = 0; part < parts_.size(); ++part) readers_[part]->expect(later[part]);
  }

  std::string_view bytes(std::size_t place, std::size_t field, Arena& scratch) override {
    const auto [part, own] = places_[place];
    return readers_[part]->bytes(own, parts_[part].fields[field], scratch);
  }

  void close() override {
    for (const std::unique_ptr<Reader>& reader : readers_) reader->close();
  }

 private:
  const std::vector<JoinedPart>& parts_;
  const std::vector<std::uint64_t>& ends_;
  std::vector<std::unique_ptr<Reader>> readers_;
  std::vector<std::vector<std::uint32_t>> samples_;
  std::vector<std::pair<std::size_t, std::size_t>> places_;
};

class JoinedSource final : public Source {
 public:
  explicit JoinedSource(std::vector<std::shared_ptr<const Source>> sources)
      : fields_(sources.front()->fields()) {
    for (std::shared_ptr<const Source>& source : sources) {
      JoinedPart part{std::move(source)};
      const std::vector<FieldSummary>& own = part.source->fields();
      for (FieldSummary& field : fields_) {
        const int number = index_by_name(own, field.name);
        if (number < 0 || own[number].kind != field.kind || own.size() != fields_.size())
          refuse(own);
        part.fields.push_back(number);
        if (!parts_.empty()) field.include(own[number]);
      }
      ends_.push_back(size() + part.source->size());
      parts_.push_back(std::move(part));
    }
    if (ends_.back() > kMostSamples) fail("there may be at most {} samples", kMostSamples);
  }

  std::uint64_t size() const override { return ends_.empty() ? 0 : ends_.back(); }
  const std::vector<FieldSummary>& fields() const override { return fields_; }
  std::vector<std::string> classes() const override { return {}; }
  std::string label_field() const override { return ""; }
  std::unique_ptr<Reader> reader(BlockCache* /*blocks*/) const override {
    return std::make_unique<JoinedReader>(parts_, ends_);
  }
  bool has_weights() const override { return false; }  // Each sort of source has its own measure.
  std::uint64_t weight(std::uint32_t /*sample*/, int /*field*/) const override { return 0; }

  double streamed_bytes() const override {
    double most = 0;
    for (const JoinedPart& part : parts_) most = std::max(most, part.source->streamed_bytes());
    return most;
  }

  std::string describe(std::uint32_t sample) const override {
    const auto [part, own] = locate_in(ends_, sample);
    return parts_[part].source->describe(own);
  }

 private:
  [[noreturn]] void refuse(const std::vector<FieldSummary>& other) const {
    const auto listed = [](const std::vector<FieldSummary>& fields) {
      std::vector<std::string> names;
      names.reserve(fields.size());
      for (const FieldSummary& field : fields)
        names.push_back(fmt::format("{} ({})", field.name, name_of(field.kind)));
      return join(names, ", ");
    };
    fail(
        "sources that are mixed need the same fields, and one has {} while another has {}; choose "
        "them with fields=",
        listed(fields_), listed(other));
  }

  std::vector<FieldSummary> fields_;
  std::vector<JoinedPart> parts_;
  std::vector<std::uint64_t> ends_;
};

}  // namespace

std::unique_ptr<Source> join_sources(std::vector<std::shared_ptr<const Source>> sources) {
  return std::make_unique<JoinedSource>(std::move(sources));
}

}  // namespace stoker::data

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>

#include "base/file.h"
#include "data/catalog/file_set.h"
#include "data/common/lists.h"
#include "data/loader/disk_watch.h"
#include "data/loader/source.h"

namespace stoker::data {
namespace {

bool is_cut(const Catalog& catalog, const Catalog::File& file) {
  return !catalog.segments.empty() && catalog.roles[file.role].format == Format::Audio;
}

// In milliseconds or frames. One that runs to the end of its file counts as the longest.
std::uint64_t length_of(const Segment& segment) {
  const double scale = segment.units_per_second == 1 ? 1000 : 1;
  return std::min(1e18, (segment.end - segment.start) * scale);
}

class FileReader final : public Reader {
 public:
  explicit FileReader(const FileSet& files)
      : files_(files), records_(files.catalog().records.get()), width_(files.fields().size()) {}

  void open(std::span<const std::uint32_t> samples, Layout* layouts,
            const std::atomic<bool>& stopped) override {
    arena_.reset();
    values_.resize(samples.size() * width_);
    if (records_ != nullptr) records_->prepare_to_read(samples);
    if (samples.size() > 1 && (is_slow_to_reach() || disk_.is_being_read())) read_ahead(samples);
    for (std::size_t place = 0; place < samples.size(); ++place) {
      give_up_if(stopped);
      files_.read(samples[place], arena_, sample_, {&values_[place * width_], width_});
    }
    if (records_ != nullptr) records_->require_unchanged(samples);
    for (const Value& value : values_) *layouts++ = value.layout;
  }

  void expect(std::span<const std::uint32_t> samples) override {
    if (is_slow_to_reach() || disk_.was_being_read()) read_ahead(samples);
  }

  std::string_view bytes(std::size_t place, std::size_t field, Arena& /*scratch*/) override {
    return values_[place * width_ + field].bytes;
  }

 private:
  bool is_slow_to_reach() const { return records_ != nullptr && records_->is_slow_to_reach(); }

  void read_ahead(std::span<const std::uint32_t> samples) const {
    constexpr off_t kMost = 512 << 10;  // Of a larger npz file, perhaps little is wanted.
    for (const std::uint32_t sample : samples) {
      if (records_ != nullptr) records_->expect(sample, files_.selection());
      for (const Catalog::File& file : files_.catalog().files_of(sample)) {
        if (!files_.reads(file) || is_cut(files_.catalog(), file)) continue;
        if (const Fd fd = open_for_reading(files_.catalog().path(file)))
          posix_fadvise(fd.get(), 0, kMost, POSIX_FADV_WILLNEED);
      }
    }
  }

  const FileSet& files_;
  const Records* records_;
  std::size_t width_;
  DiskWatch disk_;
  Arena arena_;
  LooseSample sample_;
  std::vector<Value> values_;
};

class FileSource final : public Source {
 public:
  explicit FileSource(FileSet files)
      : files_(std::move(files)),
        records_(files_.catalog().records.get()),
        sizes_(records_ == nullptr ? files_.size() : 0) {}

  std::uint64_t size() const override { return files_.size(); }
  const std::vector<FieldSummary>& fields() const override { return files_.fields(); }
  std::vector<std::string> classes() const override { return files_.classes(); }
  std::string label_field() const override { return files_.catalog().label_field; }
  std::vector<std::string> notes() const override { return files_.catalog().notes; }

  bool has_weights() const override {
    return records_ == nullptr || records_->weight(0, "").has_value();
  }
  double streamed_bytes() const override {
    return records_ != nullptr && records_->is_streamed() ? records_->bytes_per_sample() * size()
                                                          : 0;
  }

  Blocks blocks(std::uint64_t /*epoch*/, std::uint64_t block_bytes) const override {
    return records_ == nullptr
               ? Blocks()
               : Blocks{records_->blocks(block_bytes), records_->bytes_per_sample()};
  }

  std::unique_ptr<Reader> reader(BlockCache* /*blocks*/) const override {
    return std::make_unique<FileReader>(files_);
  }

  // The size of the field's file or segment. A source is only ever asked about one field.
  std::uint64_t weight(std::uint32_t sample, int field) const override {
    if (records_ != nullptr) return records_->weight(sample, fields()[field].name).value_or(0);
    if (const std::uint32_t known = sizes_[sample]) return known;
    const Catalog& catalog = files_.catalog();
    if (files_.role_of(field) == kImplied) {
      const int column = index_by_name(catalog.columns, fields()[field].name);
      return column < 0 ? 0 : catalog.columns[column].at(sample).bytes.size();
    }
    for (const Catalog::File& file : catalog.files_of(sample)) {
      if (file.role == files_.role_of(field) && is_cut(catalog, file))
        return length_of(catalog.segments[sample]);
      struct stat status {};
      if (file.role == files_.role_of(field) && stat(catalog.path(file).c_str(), &status) == 0)
        return sizes_[sample] = status.st_size;
    }
    return 0;
  }

  std::string describe(std::uint32_t sample) const override {
    return files_.catalog().describe(sample);
  }

 private:
  FileSet files_;
  const Records* records_;
  mutable std::vector<std::atomic<std::uint32_t>> sizes_;
};

}  // namespace

std::unique_ptr<Source> open_file_source(FileSet files) {
  return std::make_unique<FileSource>(std::move(files));
}

}  // namespace stoker::data

#include <algorithm>

#include "data/catalog/sample_files.h"
#include "data/common/fail.h"
#include "data/common/files.h"
#include "data/formats/npy.h"
#include "data/pack/mapping.h"
#include "data/records/records.h"

namespace stoker::data {
namespace {

template <typename Token>
void widen_tokens(const char* in, std::size_t count, std::int64_t* out) {
  // In fixed groups, which the compiler turns into vectors.
  constexpr std::size_t kGroup = 16;
  std::size_t at = 0;
  for (std::array<Token, kGroup> group; at + kGroup <= count; at += kGroup) {
    std::memcpy(group.data(), in + at * sizeof(Token), sizeof group);
    for (std::size_t each = 0; each < kGroup; ++each) out[at + each] = group[each];
  }
  for (; at < count; ++at) out[at] = load<Token>(in + at * sizeof(Token));
}

auto widener_for(Type type) {
  switch (type) {
    case Type::UInt8: return widen_tokens<std::uint8_t>;
    case Type::Int16: return widen_tokens<std::int16_t>;
    case Type::UInt16: return widen_tokens<std::uint16_t>;
    case Type::Int32: return widen_tokens<std::int32_t>;
    case Type::UInt32: return widen_tokens<std::uint32_t>;
    case Type::Int64: return widen_tokens<std::int64_t>;
    default: fail("tokens are uint8, int16, uint16, int32, uint32 or int64, not {}", name_of(type));
  }
}

// Where the tokens begin. An npy file says so itself, and what they are.
std::uint64_t start_of_tokens(const Object& file, const TokenWindows& windows) {
  constexpr std::uint64_t kLongestHeader = 4096;
  std::string head(std::min(file.size, kLongestHeader), '\0');
  file.read(0, head.size(), head.data());
  if (windows.header_bytes > 0 || !head.starts_with("\x93NUMPY")) return windows.header_bytes;
  const NpyHeader header = read_npy_header(head);
  const std::string wanted = fmt::format("{}{}", name_of(windows.type)[0], size_of(windows.type));
  if (!header.description.ends_with(wanted) || header.description.starts_with('>') ||
      (header.fortran_order && header.shape.rank > 1))
    fail("holds {}, and not {} in order", header.description, name_of(windows.type));
  return header.data.data() - head.data();
}

class TokenFiles final : public Records {
 public:
  TokenFiles(const ObjectList& objects, const TokenWindows& windows)
      : windows_(windows), width_(size_of(windows.type)), widen_(widener_for(windows.type)) {
    for (const std::shared_ptr<const Object>& object : objects)
      about(object->name, [&] { add(object); });
  }

  std::size_t size() const override { return ends_.empty() ? 0 : ends_.back(); }
  double bytes_per_sample() const override { return 1.0 * width_ * windows_.stride; }
  bool is_slow_to_reach() const override { return !files_.front().mapping; }
  const std::string& file_of(std::size_t sample) const override {
    return files_[locate_in(ends_, sample).first].object->path;
  }
  std::optional<std::uint64_t> weight(std::size_t /*sample*/,
                                      std::string_view /*field*/) const override {
    return windows_.length;
  }

  std::string describe(std::size_t sample) const override {
    const auto [file, window] = locate_in(ends_, sample);
    return fmt::format("{}, window {}", files_[file].object->name, window);
  }

  void read(std::size_t sample, SampleCollector& collector) const override {
    if (!collector.wanted("tokens")) return;
    const auto [file, offset] = find(sample);
    const Layout layout{.type = Type::Int64,
                        .shape = {1, {static_cast<std::uint32_t>(windows_.length)}}};
    char* const tokens = collector.arena().take(layout.raw_bytes());
    if (file.mapping) {
      widen_(file.mapping->data() + offset, windows_.length,
             reinterpret_cast<std::int64_t*>(tokens));
    } else {
      char* const stored = collector.arena().take(width_ * windows_.length);
      file.object->read(offset, width_ * windows_.length, stored);
      widen_(stored, windows_.length, reinterpret_cast<std::int64_t*>(tokens));
    }
    collector.add("tokens", {layout, {tokens, layout.raw_bytes()}});
  }

  // A mapping of a file that is cut turns to zeros, and one that is rewritten changes unseen.
  void require_unchanged(std::span<const std::uint32_t> samples) const override {
    std::set<const TokenFile*> read;
    for (const std::uint32_t sample : samples) read.insert(&find(sample).first);
    for (const TokenFile* file : read) {
      if (file->mapping) about(file->object->name, [&] { require_same_file(*file->object); });
    }
  }

  // Windows lie far apart, so each is a miss of the cache. Asked for together, the misses overlap.
  void prepare_to_read(std::span<const std::uint32_t> samples) const override {
    constexpr std::size_t kLine = 64;
    constexpr std::size_t kMost = 2048;
    constexpr std::size_t kWindowsInCache = 128;
    Mapping::guard();
    for (const std::uint32_t sample : samples.first(std::min(samples.size(), kWindowsInCache))) {
      const auto [file, offset] = find(sample);
      const std::size_t size = file.mapping ? std::min(kMost, width_ * windows_.length) : 0;
      for (std::size_t at = 0; at < size; at += kLine)
        __builtin_prefetch(file.mapping->data() + offset + at, 0, 2);
    }
  }

  void expect(std::size_t sample, const Selection& /*selection*/) const override {
    const auto [file, offset] = find(sample);
    file.mapping ? Mapping::read_ahead(file.mapping->data() + offset, width_ * windows_.length)
                 : file.object->expect(offset, width_ * windows_.length);
  }

  std::vector<Block> blocks(std::uint64_t block_bytes) const override {
    const std::uint64_t most = std::max<std::uint64_t>(block_bytes / (width_ * windows_.stride), 1);
    std::vector<Block> blocks;
    for (std::uint64_t first = 0; first < size(); first += most)
      blocks.push_back({static_cast<std::uint32_t>(first),
                        static_cast<std::uint32_t>(std::min(most, size() - first))});
    return blocks;
  }

 private:
  struct TokenFile {
    std::shared_ptr<const Object> object;
    std::uint64_t start;
    std::unique_ptr<Mapping> mapping;  // Unless it is far away.
  };

  void add(const std::shared_ptr<const Object>& object) {
    const std::uint64_t start = start_of_tokens(*object, windows_);
    if (start > object->size || (object->size - start) % width_ != 0)
      fail("has {} bytes, which is no whole number of {} tokens; is that its type?", object->size,
           name_of(windows_.type));
    const std::uint64_t tokens = (object->size - start) / width_;
    if (tokens < windows_.length)
      fail("has {} tokens, fewer than one window of {}", tokens, windows_.length);
    ends_.push_back(size() + 1 + (tokens - windows_.length) / windows_.stride);
    files_.push_back(
        {object, start,
         is_url(object->path) ? nullptr : std::make_unique<Mapping>(InputFile(object->path))});
  }

  std::pair<const TokenFile&, std::uint64_t> find(std::size_t sample) const {
    const auto [file, window] = locate_in(ends_, sample);
    return {files_[file], files_[file].start + window * windows_.stride * width_};
  }

  TokenWindows windows_;
  std::size_t width_;
  void (*widen_)(const char*, std::size_t, std::int64_t*);
  std::vector<TokenFile> files_;
  std::vector<std::uint64_t> ends_;
};

}  // namespace

void open_token_files(const ObjectList& files, const TokenWindows& windows, Catalog& catalog) {
  catalog.records = std::make_shared<TokenFiles>(files, windows);
}

}  // namespace stoker::data

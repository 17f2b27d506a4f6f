#include <zlib.h>

#include "data/common/bytes.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/store/object.h"

namespace stoker::data {
namespace {

constexpr std::uint64_t kInflatedChunk = 1 << 20;
constexpr std::size_t kDeflatedRead = 256 << 10;
constexpr int kGzipWindowBits = 16 + MAX_WBITS;

class GzipObject final : public Inflated {
 public:
  GzipObject(std::shared_ptr<const Object> gzip, std::shared_ptr<Store> store)
      : gzip_(std::move(gzip)), store_(std::move(store)) {
    static_cast<Object&>(*this) = *gzip_;
    size = UINT64_MAX;
    identity = checksum("inflated", identity);
    if (inflateInit2(&stream_, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  }
  GzipObject(const GzipObject&) = delete;
  GzipObject& operator=(const GzipObject&) = delete;
  ~GzipObject() override { inflateEnd(&stream_); }

  void read(std::uint64_t offset, std::size_t count, char* into, Access /*access*/) const override {
    while (count > 0) {
      const MemoryCache::Bytes bytes = chunk(offset / kInflatedChunk);
      if (offset % kInflatedChunk >= bytes->size()) fail("is cut short");
      const std::size_t copied = bytes->copy(into, count, offset % kInflatedChunk);
      offset += copied;
      into += copied;
      count -= copied;
    }
  }

  void expect(std::uint64_t /*offset*/, std::size_t /*count*/, Access /*access*/) const override {}

  std::uint64_t read_to_end(std::uint64_t offset) const override {
    std::uint64_t number = offset / kInflatedChunk;
    while (chunk(number)->size() == kInflatedChunk) ++number;
    return number * kInflatedChunk + chunk(number)->size();
  }

 private:
  std::uint64_t key_of(std::uint64_t number) const { return checksum(bytes_of(number), identity); }

  MemoryCache::Bytes chunk(std::uint64_t number) const {
    MemoryCache& memory = store_->services().memory;
    if (MemoryCache::Bytes known = memory.find(key_of(number))) return known;
    const std::lock_guard lock(mutex_);
    MemoryCache::Bytes bytes = memory.find(key_of(number));
    if (bytes) return bytes;
    if (number < next_chunk_) {
      inflateReset(&stream_);
      next_chunk_ = consumed_ = 0;
      has_ended_ = false;
    }
    do {
      // If this throws, the next read starts again.
      const std::uint64_t own = std::exchange(next_chunk_, UINT64_MAX);
      bytes = std::make_shared<const std::string>(inflate_chunk());
      memory.put(key_of(own), bytes);
      next_chunk_ = own + 1;
    } while (next_chunk_ <= number && !has_ended_);
    return next_chunk_ <= number ? std::make_shared<const std::string>() : bytes;
  }

  std::string inflate_chunk() const {
    std::string out(kInflatedChunk, '\0');
    std::string in(kDeflatedRead, '\0');
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    while (stream_.avail_out > 0 && !has_ended_) {
      const std::size_t count = std::min<std::uint64_t>(in.size(), gzip_->size - consumed_);
      gzip_->expect(consumed_, 32 * kDeflatedRead, Access::InOrder);
      gzip_->read(consumed_, count, in.data(), Access::InOrder);
      stream_.next_in = reinterpret_cast<Bytef*>(in.data());
      stream_.avail_in = count;
      const int outcome = inflate(&stream_, Z_NO_FLUSH);
      consumed_ += count - stream_.avail_in;
      if (outcome == Z_BUF_ERROR) fail("is cut short");
      if (outcome != Z_OK && outcome != Z_STREAM_END) fail("is a damaged gzip file");
      if (outcome != Z_STREAM_END) continue;
      // Parallel compressors write several streams, and tape tools pad with zeros.
      char next = 0;
      if (consumed_ < gzip_->size) gzip_->read(consumed_, 1, &next, Access::InOrder);
      has_ended_ = next == 0;
      inflateReset(&stream_);
    }
    out.resize(out.size() - stream_.avail_out);
    return out;
  }

  std::shared_ptr<const Object> gzip_;
  std::shared_ptr<Store> store_;
  mutable std::mutex mutex_;
  mutable z_stream stream_{};
  mutable std::uint64_t consumed_ = 0;
  mutable std::uint64_t next_chunk_ = 0;
  mutable bool has_ended_ = false;
};

}  // namespace

std::shared_ptr<const Inflated> inflate_object(std::shared_ptr<const Object> gzip,
                                               const std::shared_ptr<Store>& store) {
  return std::make_shared<GzipObject>(std::move(gzip), store);
}

}  // namespace stoker::data

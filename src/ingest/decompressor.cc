#include "ingest/decompressor.h"

#include <zlib.h>
#include <zstd.h>

namespace stoker::ingest {
namespace {

class Gzip final : public Decompressor {
 public:
  Gzip() {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  std::string_view name() const override { return "gzip"; }
  unsigned highest_ratio() const override { return 250; }

  Status expand(std::string_view& input, std::span<char>& output) override {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = output.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    input.remove_prefix(input.size() - stream_.avail_in);
    output = output.last(stream_.avail_out);
    if (status != Z_STREAM_END) return status == Z_OK ? Status::Going : Status::Damaged;
    inflateReset(&stream_);
    return Status::MemberEnded;
  }

 private:
  z_stream stream_{};
};

class Zstandard final : public Decompressor {
 public:
  Zstandard() {
    if (!context_) throw std::bad_alloc();
  }

  std::string_view name() const override { return "zstd"; }
  unsigned highest_ratio() const override { return 1000; }

  Status expand(std::string_view& input, std::span<char>& output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t left = ZSTD_decompressStream(context_.get(), &to, &from);
    input.remove_prefix(from.pos);
    output = output.subspan(to.pos);
    if (ZSTD_isError(left) != 0 || from.pos + to.pos == 0) return Status::Damaged;
    return left == 0 ? Status::MemberEnded : Status::Going;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::for_stream(std::string_view head) {
  if (head.starts_with("\x1f\x8b")) return std::make_unique<Gzip>();
  // pzstd begins with a frame that is to be skipped.
  if (head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("\x50\x2a\x4d\x18"))
    return std::make_unique<Zstandard>();
  return nullptr;
}

}  // namespace stoker::ingest

#include "ingest/byte_stream.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace stoker::ingest {
namespace {

constexpr std::size_t kHeadBytes = 64 << 10;
constexpr std::size_t kMostBytesAtOnce = 1 << 20;
// Real traces shrink 10 to 30 times, and deflate can reach 1,032.
constexpr std::uint64_t kHighestRatio = 250;
constexpr std::uint64_t kBytesBeforeRatioCounts = 32 << 20;
constexpr int kGzipWindow = 16 + MAX_WBITS;

void end_inflater(z_stream* stream) {
  inflateEnd(stream);
  delete stream;
}

}  // namespace

ByteStream::ByteStream(std::string path)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)),
      head_(kHeadBytes, '\0'),
      inflater_(nullptr, end_inflater) {
  if (!file_) throw system_error(path_);
  head_.resize(read_file_bytes(head_.data(), head_.size()));
  if (!head_.starts_with("\x1f\x8b")) return;
  inflater_.reset(new z_stream{});
  if (inflateInit2(inflater_.get(), kGzipWindow) != Z_OK) throw std::bad_alloc();
  compressed_ = std::exchange(head_, std::string(kHeadBytes, '\0'));
  inflater_->next_in = reinterpret_cast<Bytef*>(compressed_.data());
  inflater_->avail_in = compressed_.size();
  head_.resize(inflate_into(head_.data(), head_.size()));
  if (head_.empty() && broke_off_) throw Error(path_ + ": the gzip data is damaged");
}

ByteStream::~ByteStream() = default;

std::size_t ByteStream::read_file_bytes(char* buffer, std::size_t size) {
  std::size_t filled = 0;
  while (filled < size) {
    const ssize_t got = ::read(file_.get(), buffer + filled, size - filled);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) throw system_error(path_);
    if (got > 0) filled += got;
  }
  return filled;
}

std::size_t ByteStream::inflate_into(char* buffer, std::size_t size) {
  z_stream& stream = *inflater_;
  std::size_t filled = 0;
  while (filled < size && !ended_) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<Bytef*>(compressed_.data());
      stream.avail_in = read_file_bytes(compressed_.data(), compressed_.size());
    }
    const uInt offered = stream.avail_in;
    const uInt room = std::min(size - filled, kMostBytesAtOnce);
    stream.next_out = reinterpret_cast<Bytef*>(buffer + filled);
    stream.avail_out = room;
    const int status = inflate(&stream, Z_NO_FLUSH);
    const uInt produced = room - stream.avail_out;
    filled += produced;
    bytes_out_ += produced;
    bytes_in_ += offered - stream.avail_in;
    if (bytes_out_ > kBytesBeforeRatioCounts && bytes_out_ > kHighestRatio * bytes_in_) {
      throw Error(fmt::format(
          "{}: it inflates over {} times, like a decompression bomb; if you trust it, gunzip it",
          path_, kHighestRatio));
    }
    between_members_ = status == Z_STREAM_END || (between_members_ && produced == 0);
    if (status == Z_STREAM_END) {
      inflateReset(&stream);
    } else if (status != Z_OK) {
      ended_ = true;
      broke_off_ = !between_members_;
    }
  }
  return filled;
}

std::size_t ByteStream::read(char* buffer, std::size_t size) {
  const std::size_t held = std::min(size, head_.size() - head_read_);
  std::memcpy(buffer, head_.data() + head_read_, held);
  head_read_ += held;
  return held + (inflater_ ? inflate_into(buffer + held, size - held)
                           : read_file_bytes(buffer + held, size - held));
}

void ByteStream::append_to(std::string& bytes, std::size_t size) {
  while (size > 0) {
    const std::size_t start = bytes.size();
    const std::size_t wanted = std::min(size, kMostBytesAtOnce);
    bytes.resize(start + wanted);
    const std::size_t got = read(bytes.data() + start, wanted);
    bytes.resize(start + got);
    size = got < wanted ? 0 : size - got;
  }
}

}  // namespace stoker::ingest

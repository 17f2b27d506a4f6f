#include "ingest/byte_stream.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace stoker::ingest {
namespace {

constexpr std::size_t kHeadBytes = 64 << 10;
constexpr std::size_t kMostBytesAtOnce = 1 << 20;
constexpr std::uint64_t kBytesBeforeRatioCounts = 32 << 20;

}  // namespace

ByteStream::ByteStream(std::string path)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)),
      head_(kHeadBytes, '\0') {
  if (!file_) throw system_error(path_);
  head_.resize(read_file_bytes(head_.data(), head_.size()));
  decompressor_ = Decompressor::for_stream(head_);
  if (!decompressor_) return;
  unexpanded_ = compressed_ = std::exchange(head_, std::string(kHeadBytes, '\0'));
  head_.resize(expand_into(head_.data(), head_.size()));
  if (head_.empty() && broke_off_)
    throw Error(fmt::format("{}: the {} data is damaged", path_, decompressor_->name()));
}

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

std::size_t ByteStream::expand_into(char* buffer, std::size_t size) {
  using enum Decompressor::Status;
  std::size_t filled = 0;
  while (filled < size && !ended_) {
    if (unexpanded_.empty())
      unexpanded_ = {compressed_.data(), read_file_bytes(compressed_.data(), compressed_.size())};
    const std::size_t offered = unexpanded_.size();
    std::span room(buffer + filled, std::min(size - filled, kMostBytesAtOnce));
    const Decompressor::Status status = decompressor_->expand(unexpanded_, room);
    const std::size_t produced = room.data() - (buffer + filled);
    filled += produced;
    bytes_out_ += produced;
    bytes_in_ += offered - unexpanded_.size();
    if (const unsigned most = decompressor_->highest_ratio();
        bytes_out_ > kBytesBeforeRatioCounts && bytes_out_ > most * bytes_in_) {
      throw Error(fmt::format(
          "{}: it expands over {} times, like a decompression bomb; if you trust it, run `{} -d`",
          path_, most, decompressor_->name()));
    }
    between_members_ = status == MemberEnded || (between_members_ && produced == 0);
    ended_ = status == Damaged;
    broke_off_ = ended_ && !between_members_;
  }
  return filled;
}

std::size_t ByteStream::read(char* buffer, std::size_t size) {
  const std::size_t held = std::min(size, head_.size() - head_read_);
  std::memcpy(buffer, head_.data() + head_read_, held);
  head_read_ += held;
  return held + (decompressor_ ? expand_into(buffer + held, size - held)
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

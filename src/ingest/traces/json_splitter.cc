#include "ingest/traces/json_splitter.h"

#include <fmt/core.h>

#include <array>
#include <cstring>

namespace stoker::ingest {
namespace {

constexpr std::size_t kRefillBytes = 256 << 10;
constexpr std::size_t kLargestValueBytes = 64 << 20;
constexpr int kDeepestNesting = 100;

constexpr std::array<bool, 256> one_of(std::string_view characters) {
  std::array<bool, 256> table{};
  for (const unsigned char c : characters) table[c] = true;
  return table;
}

constexpr auto kIsFiller = one_of(" \t\r\n,:");
constexpr auto kIsStructural = one_of("\"{}[]");

}  // namespace

JsonSplitter::JsonSplitter(ByteStream& stream) : stream_(stream) {
  refill();
  if (stream.head().starts_with("\xEF\xBB\xBF")) position_ = 3;
}

// Keeps what follows `position_`, and moves it to the front.
bool JsonSplitter::refill() {
  end_ -= position_;
  if (end_ > kLargestValueBytes) {
    throw Error(fmt::format("{}: one JSON value is longer than {} MB", stream_.path(),
                            kLargestValueBytes >> 20));
  }
  if (position_ > 0) std::memmove(buffer_.data(), buffer_.data() + position_, end_);
  position_ = 0;
  buffer_.resize(std::max(buffer_.size(), end_ + kRefillBytes + kPadding));
  const std::size_t got = stream_.read(buffer_.data() + end_, kRefillBytes);
  end_ += got;
  return got > 0;
}

std::optional<char> JsonSplitter::peek() {
  while (position_ < end_ || refill()) {
    if (!kIsFiller[static_cast<unsigned char>(buffer_[position_])]) return buffer_[position_];
    ++position_;
  }
  return std::nullopt;
}

// From just after a string's opening quote to just after its closing one.
bool JsonSplitter::skip_string(std::size_t& offset) {
  while (true) {
    const char* start = buffer_.data() + position_;
    const std::size_t held = end_ - position_;
    const auto* quote = static_cast<const char*>(std::memchr(start + offset, '"', held - offset));
    if (quote == nullptr) {
      offset = held;
      if (!refill()) return false;
      continue;
    }
    offset = quote - start + 1;
    const char* before = quote;
    while (before[-1] == '\\') --before;
    if ((quote - before) % 2 == 0) return true;
  }
}

std::optional<std::string_view> JsonSplitter::value() {
  const std::optional<char> first = peek();
  if (!first) return std::nullopt;
  const bool is_scalar = *first != '"' && *first != '{' && *first != '[';
  std::size_t offset = is_scalar ? 1 : 0;
  for (int depth = 0;;) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(buffer_.data() + position_);
    const std::size_t held = end_ - position_;
    while (offset < held && !kIsStructural[bytes[offset]] &&
           !(is_scalar && kIsFiller[bytes[offset]])) {
      ++offset;
    }
    if (offset == held) {
      if (!refill()) return std::nullopt;
      continue;
    }
    if (is_scalar) break;
    const unsigned char mark = bytes[offset++];
    if (mark == '"' && !skip_string(offset)) return std::nullopt;
    depth += (mark == '{' || mark == '[') - (mark == '}' || mark == ']');
    if (depth > kDeepestNesting) {
      throw Error(
          fmt::format("{}: JSON nested more than {} deep", stream_.path(), kDeepestNesting));
    }
    if (depth == 0) break;
  }
  position_ += offset;
  return std::string_view(buffer_.data() + position_ - offset, offset);
}

}  // namespace stoker::ingest

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ingest/byte_stream.h"

namespace stoker::ingest {

// Cuts a stream of JSON into values without parsing them, so that a document of any size can be
// parsed piece by piece. Throws Error past its limits of nesting and of one value's size.
class JsonSplitter {
 public:
  // This many readable bytes follow every value, as simdjson requires.
  static constexpr std::size_t kPadding = 64;

  explicit JsonSplitter(ByteStream& stream);

  // The next character that is not white space, a comma or a colon; nothing at the end.
  std::optional<char> peek();
  void skip() { ++position_; }

  // The value that starts at `peek`, valid until the next call. Nothing if the stream ends in it.
  std::optional<std::string_view> value();

 private:
  bool refill();
  bool skip_string(std::size_t& offset);

  ByteStream& stream_;
  std::string buffer_;
  std::size_t position_ = 0;
  std::size_t end_ = 0;
};

}  // namespace stoker::ingest

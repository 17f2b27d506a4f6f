#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"
#include "ingest/decompressor.h"

namespace stoker::ingest {

// The file is sound, but is nothing that Stoker reads. In a folder, such files are passed over.
class UnknownKind : public Error {
 public:
  using Error::Error;
};

// The bytes of a file or pipe, expanded if they are compressed. Throws Error on a decompression
// bomb.
class ByteStream {
 public:
  explicit ByteStream(std::string path);

  const std::string& path() const { return path_; }

  // The first bytes, which `read` still gives afterwards.
  std::string_view head() const { return head_; }

  // Fills `buffer`, unless the stream ends first.
  std::size_t read(char* buffer, std::size_t size);

  // Appends up to `size` bytes, growing `bytes` only as they arrive.
  void append_to(std::string& bytes, std::size_t size);

  // Whether the compressed data broke off or was damaged.
  bool broke_off() const { return broke_off_; }

 private:
  std::size_t read_file_bytes(char* buffer, std::size_t size);
  std::size_t expand_into(char* buffer, std::size_t size);

  std::string path_;
  Fd file_;
  std::string head_;
  std::size_t head_read_ = 0;
  std::unique_ptr<Decompressor> decompressor_;
  std::string compressed_;
  std::string_view unexpanded_;
  std::uint64_t bytes_in_ = 0;
  std::uint64_t bytes_out_ = 0;
  bool between_members_ = false;
  bool ended_ = false;
  bool broke_off_ = false;
};

}  // namespace stoker::ingest

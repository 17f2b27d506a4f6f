#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/common/files.h"

namespace stoker::data {

struct ZipMember {
  std::string_view file_name;
  std::uint16_t flags = 0;
  std::uint16_t method = 0;
  std::uint32_t crc = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;
  std::uint64_t header_offset = 0;

  // As np.load names it.
  std::string_view name() const;
  bool is_npy() const { return file_name.ends_with(".npy"); }
  bool is_compressed() const { return method != 0; }
};

// An npz file. All that it returns lies in the arena.
class ZipReader {
 public:
  // A large file is read only where it is asked for.
  ZipReader(const InputFile& file, Arena& arena);
  ZipReader(std::string_view bytes, Arena& arena);

  const std::vector<ZipMember>& members() const { return members_; }
  // Checked against the member's CRC.
  std::string_view read(const ZipMember& member) const;

 private:
  std::string_view fetch(std::uint64_t offset, std::uint64_t size) const;
  std::string_view find_directory() const;
  void read_directory();

  const InputFile* file_ = nullptr;
  Arena& arena_;
  std::uint64_t size_;
  std::string_view tail_;
  std::vector<ZipMember> members_;
};

class ZipWriter {
 public:
  void add(const ZipMember& original, std::string_view content, bool compress);
  std::string finish();

 private:
  std::string body_;
  std::string directory_;
  std::uint64_t count_ = 0;
};

}  // namespace stoker::data

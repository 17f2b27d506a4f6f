#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace stoker::data {

constexpr std::size_t kTarBlock = 512;

bool is_tar_header(std::string_view block);

struct TarMember {
  std::string name;
  std::uint64_t offset = 0;  // Of its bytes. Its header is the block before.
  std::uint64_t size = 0;
  std::uint64_t header_checksum = 0;
};

// Throws if there are not that many bytes.
using ReadAt = std::function<void(std::uint64_t offset, std::size_t size, char* into)>;

// Visits the regular files of a ustar, GNU or pax archive. Gives the offset of its end.
std::uint64_t list_tar(const ReadAt& read, const std::function<void(const TarMember&)>& visit);

}  // namespace stoker::data

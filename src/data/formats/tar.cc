#include "data/formats/tar.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "data/common/bytes.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"

namespace stoker::data {
namespace {

constexpr std::uint64_t kLongestTarExtension = 1 << 20;
constexpr std::size_t kLongestMemberName = 4096;

std::string_view up_to_zero(std::string_view field) { return field.substr(0, field.find('\0')); }

// Octal or, for what octal cannot hold, big-endian after a first byte of 0x80.
std::optional<std::uint64_t> tar_number(std::string_view field) {
  if (field[0] != '\x80') return parse_integer<std::uint64_t>(trim(up_to_zero(field)), 8);
  std::uint64_t number = 0;
  for (const unsigned char byte : field.substr(1)) {
    if (number >> 48 != 0) return std::nullopt;
    number = number << 8 | byte;
  }
  return number;
}

// What extension headers say of the member that follows them.
struct Overrides {
  std::optional<std::string> name;
  std::optional<std::uint64_t> size;

  // Each record is "LENGTH key=value\n".
  void read_pax(std::string_view records) {
    while (!records.empty() && records[0] != '\0') {
      const std::size_t space = records.find(' ');
      const std::size_t length = parse_integer<std::size_t>(records.substr(0, space)).value_or(0);
      if (space == std::string_view::npos || length < space + 2 || length > records.size())
        fail("has a damaged pax header");
      const std::string_view record = records.substr(space + 1, length - space - 2);
      if (record.starts_with("path=")) name = record.substr(5);
      if (record.starts_with("size=") && !(size = parse_integer<std::uint64_t>(record.substr(5))))
        fail("has a damaged pax header");
      if (record.starts_with("GNU.sparse."))
        fail("holds a sparse file; make it again without --sparse");
      records.remove_prefix(length);
    }
  }
};

std::string name_in(std::string_view header) {
  // GNU's format keeps times where ustar has the start of a long name.
  const std::string_view prefix = header.substr(257, 6) == std::string_view("ustar\0", 6)
                                      ? up_to_zero(header.substr(345, 155))
                                      : "";
  return fmt::format("{}{}{}", prefix, prefix.empty() ? "" : "/",
                     up_to_zero(header.substr(0, 100)));
}

}  // namespace

bool is_tar_header(std::string_view block) {
  if (block.size() < kTarBlock) return false;
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < kTarBlock; ++at)
    sum += at >= 148 && at < 156 ? ' ' : static_cast<unsigned char>(block[at]);
  return tar_number(block.substr(148, 8)) == sum;
}

std::uint64_t list_tar(const ReadAt& read, const std::function<void(const TarMember&)>& visit) {
  std::array<char, kTarBlock> block{};
  const std::string_view header(block.data(), block.size());
  Overrides overrides;
  for (std::uint64_t offset = 0;;) {
    read(offset, block.size(), block.data());
    if (header.find_first_not_of('\0') == std::string_view::npos) return offset;
    const std::optional<std::uint64_t> stated = tar_number(header.substr(124, 12));
    if (!is_tar_header(header) || !stated)
      fail("is damaged: there is no tar header at byte {}", offset);
    offset += kTarBlock;

    const char type = header[156];
    const bool is_extension = contains("xLKg", {&type, 1});
    const std::uint64_t size = is_extension ? *stated : overrides.size.value_or(*stated);
    if (size > (is_extension ? kLongestTarExtension : kLargestValue))
      fail("has a member of {} bytes, past the limit", size);
    if (type == 'x' || type == 'L') {
      std::string text(size, '\0');
      read(offset, size, text.data());
      type == 'x' ? overrides.read_pax(text) : void(overrides.name = up_to_zero(text));
    } else if (!is_extension) {
      const std::string name = std::exchange(overrides, {}).name.value_or(name_in(header));
      if (name.size() > kLongestMemberName)
        fail("has a name past the limit of {} bytes", kLongestMemberName);
      if (type == '1' || type == '2' || type == 'S')
        fail(
            "its member {} is a link or a sparse file; make it again with tar --dereference "
            "--hard-dereference",
            name);
      if ((type == '0' || type == '\0' || type == '7') && !name.ends_with('/'))
        visit({name, offset, size, checksum(header)});
    }
    offset += divide_up(size, kTarBlock) * kTarBlock;
  }
}

}  // namespace stoker::data

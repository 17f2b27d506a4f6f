#include "data/formats/zip.h"

#include <libdeflate.h>

#include <algorithm>
#include <new>

#include "base/units.h"
#include "data/common/fail.h"

namespace stoker::data {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kDirectoryEnd = "PK\5\6";
constexpr std::string_view kZip64Locator = "PK\6\7";
constexpr std::string_view kZip64End = "PK\6\6";
constexpr std::size_t kLocalHeaderSize = 30;
constexpr std::size_t kEntrySize = 46;
constexpr std::size_t kEndSize = 22;
constexpr std::size_t kLocatorSize = 20;
constexpr std::uint32_t kSeeZip64 = 0xFFFFFFFF;
constexpr std::uint16_t kDeflated = 8;
constexpr std::uint16_t kEncryptedFlag = 1;
constexpr std::uint16_t kUtf8Flag = 0x800;
constexpr std::uint64_t kBestDeflateRatio = 1032;

// Below this size one read costs less than several.
constexpr std::uint64_t kReadWhole = 256 << 10;
// Enough for the end record after the longest comment.
constexpr std::uint64_t kTail = 66 << 10;

[[noreturn]] void damaged_zip() { fail("is a damaged zip file"); }

void read_zip64_sizes(std::string_view extra, ZipMember& member) {
  while (extra.size() >= 4) {
    std::string_view body = extra.substr(4, load<std::uint16_t>(&extra[2]));
    const bool is_zip64 = load<std::uint16_t>(extra.data()) == 1;
    extra.remove_prefix(4 + body.size());
    if (!is_zip64) continue;
    for (std::uint64_t* number : {&member.size, &member.stored_size, &member.header_offset}) {
      if (*number != kSeeZip64) continue;
      if (body.size() < 8) damaged_zip();
      *number = load<std::uint64_t>(body.data());
      body.remove_prefix(8);
    }
  }
}

bool inflate(std::string_view stored, char* into, std::size_t size) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      inflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  return libdeflate_deflate_decompress(inflater.get(), stored.data(), stored.size(), into, size,
                                       nullptr) == LIBDEFLATE_SUCCESS;
}

std::string deflate(std::string_view content) {
  thread_local const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)>
      deflater(libdeflate_alloc_compressor(6), libdeflate_free_compressor);
  if (!deflater) throw std::bad_alloc();
  std::string packed(libdeflate_deflate_compress_bound(deflater.get(), content.size()), '\0');
  packed.resize(libdeflate_deflate_compress(deflater.get(), content.data(), content.size(),
                                            packed.data(), packed.size()));
  return packed;
}

void put16(std::string& out, std::uint16_t number) { out += bytes_of(number); }
void put32(std::string& out, std::uint32_t number) { out += bytes_of(number); }

}  // namespace

std::string_view ZipMember::name() const {
  return file_name.substr(0, file_name.size() - (is_npy() ? 4 : 0));
}

ZipReader::ZipReader(const InputFile& file, Arena& arena)
    : file_(&file), arena_(arena), size_(file.size()) {
  const std::uint64_t tail = size_ <= kReadWhole ? size_ : kTail;
  tail_ = file.read(size_ - tail, tail, arena);
  read_directory();
}

ZipReader::ZipReader(std::string_view bytes, Arena& arena)
    : arena_(arena), size_(bytes.size()), tail_(bytes) {
  read_directory();
}

std::string_view ZipReader::fetch(std::uint64_t offset, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) damaged_zip();
  const std::uint64_t tail_start = size_ - tail_.size();
  return offset >= tail_start ? tail_.substr(offset - tail_start, size)
                              : file_->read(offset, size, arena_);
}

std::string_view ZipReader::find_directory() const {
  if (size_ == 0) fail("is empty");
  const std::size_t end = size_ < kEndSize ? std::string_view::npos
                                           : tail_.rfind(kDirectoryEnd, tail_.size() - kEndSize);
  if (end == std::string_view::npos) fail("is not an npz file, or is cut short");
  if (end < kLocatorSize || !tail_.substr(end - kLocatorSize).starts_with(kZip64Locator))
    return fetch(load<std::uint32_t>(&tail_[end + 16]), load<std::uint32_t>(&tail_[end + 12]));
  const std::string_view record = fetch(load<std::uint64_t>(&tail_[end - kLocatorSize + 8]), 56);
  if (!record.starts_with(kZip64End)) damaged_zip();
  return fetch(load<std::uint64_t>(&record[48]), load<std::uint64_t>(&record[40]));
}

void ZipReader::read_directory() {
  for (std::string_view rest = find_directory(); !rest.empty();) {
    if (rest.size() < kEntrySize || !rest.starts_with(kDirectoryEntry)) damaged_zip();
    const std::size_t name = load<std::uint16_t>(&rest[28]);
    const std::size_t extra = load<std::uint16_t>(&rest[30]);
    const std::size_t length = kEntrySize + name + extra + load<std::uint16_t>(&rest[32]);
    if (length > rest.size()) damaged_zip();
    ZipMember member{.file_name = rest.substr(kEntrySize, name),
                     .flags = load<std::uint16_t>(&rest[8]),
                     .method = load<std::uint16_t>(&rest[10]),
                     .crc = load<std::uint32_t>(&rest[16]),
                     .stored_size = load<std::uint32_t>(&rest[20]),
                     .size = load<std::uint32_t>(&rest[24]),
                     .header_offset = load<std::uint32_t>(&rest[42])};
    read_zip64_sizes(rest.substr(kEntrySize + name, extra), member);
    if (!member.file_name.ends_with('/')) members_.push_back(member);
    rest.remove_prefix(length);
  }
}

std::string_view ZipReader::read(const ZipMember& member) const {
  if ((member.flags & kEncryptedFlag) != 0) fail("is encrypted");
  if (member.is_compressed() && member.method != kDeflated)
    fail("uses zip method {}; only stored and deflated members can be read", member.method);
  if (member.size > kLargestValue)
    fail("is larger than the limit of {}", format_bytes(kLargestValue));
  const std::string_view header = fetch(member.header_offset, kLocalHeaderSize);
  if (!header.starts_with(kLocalHeader)) damaged_zip();
  const std::uint64_t start = member.header_offset + kLocalHeaderSize +
                              load<std::uint16_t>(&header[26]) + load<std::uint16_t>(&header[28]);
  std::string_view content = fetch(start, member.stored_size);
  if (member.is_compressed()) {
    if (member.size > (member.stored_size + 1) * kBestDeflateRatio) damaged_zip();
    char* inflated = arena_.take(member.size);
    if (!inflate(content, inflated, member.size)) fail("is damaged: it does not decompress");
    content = {inflated, member.size};
  }
  if (libdeflate_crc32(0, content.data(), content.size()) != member.crc)
    fail("is damaged: its CRC does not match");
  return content;
}

void ZipWriter::add(const ZipMember& original, std::string_view content, bool compress) {
  const std::string deflated = compress ? deflate(content) : "";
  const std::string_view stored = compress ? deflated : content;
  if (body_.size() + stored.size() > kLargestValue || content.size() > kLargestValue)
    fail("would be larger than the limit of {}", format_bytes(kLargestValue));
  if (++count_ >= 0xFFFF) fail("has more than the limit of 65,534 members");

  constexpr std::uint16_t kZipVersion = 20;
  constexpr std::uint32_t kStartOf1980 = 0x21 << 16;  // As NumPy dates its members.
  std::string shared;
  put16(shared, kZipVersion);
  put16(shared, original.flags & kUtf8Flag);
  put16(shared, compress ? kDeflated : 0);
  put32(shared, kStartOf1980);
  put32(shared, libdeflate_crc32(0, content.data(), content.size()));
  put32(shared, stored.size());
  put32(shared, content.size());
  put16(shared, original.file_name.size());
  put16(shared, 0);

  directory_ += kDirectoryEntry;
  put16(directory_, kZipVersion);
  directory_ += shared;
  directory_.append(10, '\0');  // No comment, disk number or attributes.
  put32(directory_, body_.size());
  directory_ += original.file_name;
  body_.append(kLocalHeader).append(shared).append(original.file_name).append(stored);
}

std::string ZipWriter::finish() {
  const std::size_t directory_offset = body_.size();
  body_.append(directory_).append(kDirectoryEnd);
  put32(body_, 0);
  put16(body_, count_);
  put16(body_, count_);
  put32(body_, directory_.size());
  put32(body_, directory_offset);
  put16(body_, 0);
  return std::move(body_);
}

}  // namespace stoker::data

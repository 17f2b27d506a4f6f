#include "data/formats/wav.h"

#include <algorithm>

#include "data/common/fail.h"

namespace stoker::data {
namespace {

// Writers that cannot go back put a number near the largest, signed or not.
bool means_unknown_length(std::uint64_t size) {
  return size <= 0xFFFFFFFF && ((size >= 0x7FFF0000 && size <= 0x8000FFFF) || size >= 0xFFFF0000);
}

}  // namespace

std::size_t AudioBytes::copy(char* into, std::size_t count, std::uint64_t at) const {
  if (at >= size()) return 0;
  if (file_ == nullptr) return memory_.copy(into, count, at);
  count = std::min(count, size() - at);
  file_->read(at, count, into);
  return count;
}

std::optional<WavChunks> find_wav_chunks(const AudioBytes& file) {
  std::array<char, 12> head{};
  file.copy(head.data(), head.size(), 0);
  const std::string_view tag(head.data(), 4);
  const bool is_big_endian = head[3] == 'X';
  if ((tag != "RIFF" && tag != "RIFX" && tag != "RF64") || std::string_view(&head[8], 4) != "WAVE")
    return std::nullopt;
  const auto size_in_head = [&]() -> std::uint64_t {
    const auto size = load<std::uint32_t>(&head[4]);
    return is_big_endian ? __builtin_bswap32(size) : size;
  };
  const std::uint64_t whole_size = size_in_head();

  WavChunks chunks;
  std::uint64_t long_size = 0;
  for (std::uint64_t at = 12; file.copy(head.data(), 8, at) == 8;) {
    std::uint64_t size = size_in_head();
    at += 8;
    if (tag == "fmt " && size >= chunks.format.size() && !is_big_endian)
      file.copy(chunks.format.data(), chunks.format.size(), at);
    if (tag == "ds64") file.copy(reinterpret_cast<char*>(&long_size), sizeof long_size, at + 8);
    if (tag != "data") {
      at += size + size % 2;
      continue;
    }
    const bool is_long = long_size != 0 && long_size >> 62 == 0;
    if (is_long) size = long_size;
    const std::uint64_t there = file.size() - at;
    const bool was_never_filled_in =
        size == 0 && (whole_size + 8 <= at || means_unknown_length(whole_size));
    chunks.is_streamed =
        was_never_filled_in || (!is_long && size > there && means_unknown_length(size));
    if (size > there && !chunks.is_streamed)
      fail("is cut short: it has {} of the {} bytes of audio that its header promises", there,
           size);
    chunks.data_at = at;
    chunks.data_size = chunks.is_streamed ? there : size;
    return chunks;
  }
  return std::nullopt;
}

}  // namespace stoker::data

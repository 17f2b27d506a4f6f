#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "data/common/files.h"

namespace stoker::data {

// An audio file: whole in memory, or on the disk where only a part of it is wanted.
class AudioBytes {
 public:
  explicit AudioBytes(std::string_view memory) : memory_(memory) {}
  explicit AudioBytes(const InputFile& file) : file_(&file) {}

  std::uint64_t size() const { return file_ != nullptr ? file_->size() : memory_.size(); }
  // Returns how many there were.
  std::size_t copy(char* into, std::size_t count, std::uint64_t at) const;

 private:
  std::string_view memory_;
  const InputFile* file_ = nullptr;
};

struct WavChunks {
  std::array<char, 16> format{};  // Zeros unless it is little-endian.
  std::uint64_t data_at = 0;
  std::uint64_t data_size = 0;
  // Written to a pipe, so that its header has no length and the samples run to the end.
  bool is_streamed = false;
};

// Nothing if it is no WAV file, or has no samples' chunk. Throws if that is cut short.
std::optional<WavChunks> find_wav_chunks(const AudioBytes& file);

}  // namespace stoker::data

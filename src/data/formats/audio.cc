#include "data/formats/audio.h"

#include <sndfile.h>

#include <algorithm>
#include <cstdio>

#include "base/units.h"
#include "data/common/fail.h"

namespace stoker::data {
namespace {

struct WavChunks {
  std::string_view format;
  std::string_view data;
  bool ends_early = false;
};

WavChunks find_wav_chunks(std::string_view file) {
  WavChunks chunks;
  if (file.size() < 12 || !file.starts_with("RIFF") || file.substr(8, 4) != "WAVE") return chunks;
  for (std::size_t at = 12; at + 8 <= file.size();) {
    const std::size_t size = load<std::uint32_t>(&file[at + 4]);
    const std::string_view body = file.substr(at + 8, size);
    if (file.substr(at, 4) == "fmt ") chunks.format = body;
    if (file.substr(at, 4) == "data") {
      constexpr std::size_t kUnknownLength = 0x7FFF0000;  // And above: it was written to a pipe.
      chunks.data = body;
      chunks.ends_early = body.size() < size && size < kUnknownLength;
      break;
    }
    at += 8 + size + size % 2;
  }
  return chunks;
}

Layout audio_layout(Type type, std::uint32_t rate, std::uint64_t frames, std::uint32_t channels) {
  Layout layout{Kind::Audio, type, rate};
  layout.shape.append(frames);
  if (channels > 1) layout.shape.append(channels);
  return layout;
}

// Most audio is WAV whose samples are already as we want them, and needs no copy.
std::optional<Value> read_plain_wav(const WavChunks& chunks) {
  if (chunks.format.size() < 16 || chunks.data.empty()) return std::nullopt;
  const int encoding = load<std::uint16_t>(chunks.format.data());
  const std::uint32_t channels = load<std::uint16_t>(&chunks.format[2]);
  const auto rate = load<std::int32_t>(&chunks.format[4]);
  const std::size_t frame_bytes = load<std::uint16_t>(&chunks.format[12]);
  const int bits = load<std::uint16_t>(&chunks.format[14]);
  const bool is_int16 = encoding == 1 && bits == 16;
  if (!is_int16 && (encoding != 3 || bits != 32)) return std::nullopt;
  if (channels == 0 || rate <= 0 || frame_bytes != channels * bits / 8) return std::nullopt;
  const std::size_t frames = chunks.data.size() / frame_bytes;
  return Value{audio_layout(is_int16 ? Type::Int16 : Type::Float32, rate, frames, channels),
               chunks.data.substr(0, frames * frame_bytes)};
}

struct MemoryStream {
  std::string_view bytes;
  sf_count_t position = 0;

  static MemoryStream& of(void* self) { return *static_cast<MemoryStream*>(self); }
  static sf_count_t length(void* self) { return of(self).bytes.size(); }
  static sf_count_t tell(void* self) { return of(self).position; }

  static sf_count_t seek(sf_count_t offset, int from, void* self) {
    const sf_count_t origin = from == SEEK_CUR ? tell(self) : from == SEEK_END ? length(self) : 0;
    sf_count_t target = 0;
    if (__builtin_add_overflow(origin, offset, &target) || target < 0) return -1;
    return of(self).position = target;
  }

  static sf_count_t read(void* into, sf_count_t count, void* self) {
    if (count <= 0 || tell(self) >= length(self)) return 0;
    const sf_count_t copied = of(self).bytes.copy(static_cast<char*>(into), count, tell(self));
    of(self).position += copied;
    return copied;
  }
};

Type type_for_subformat(int format) {
  switch (format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_24:
    case SF_FORMAT_PCM_32: return Type::Int32;
    case SF_FORMAT_FLOAT:
    case SF_FORMAT_VORBIS:
    case SF_FORMAT_OPUS: return Type::Float32;
    case SF_FORMAT_DOUBLE: return Type::Float64;
    default: return Type::Int16;
  }
}

sf_count_t read_frames(SNDFILE* sound, Type type, void* into, sf_count_t frames) {
  switch (type) {
    case Type::Int16: return sf_readf_short(sound, static_cast<short*>(into), frames);
    case Type::Int32: return sf_readf_int(sound, static_cast<int*>(into), frames);
    case Type::Float32: return sf_readf_float(sound, static_cast<float*>(into), frames);
    default: return sf_readf_double(sound, static_cast<double*>(into), frames);
  }
}

Value read_with_libsndfile(std::string_view file, Arena& arena) {
  SF_VIRTUAL_IO calls{MemoryStream::length, MemoryStream::seek, MemoryStream::read, nullptr,
                      MemoryStream::tell};
  MemoryStream stream{file};
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound(
      sf_open_virtual(&calls, SFM_READ, &info, &stream), sf_close);
  if (!sound) fail("cannot be read as audio: {}", sf_error_number(sf_error(nullptr)));

  const Type type = type_for_subformat(info.format);
  if (info.frames == SF_COUNT_MAX) fail("does not say how long it is; encode it again");
  const Layout layout = audio_layout(type, info.samplerate, info.frames, info.channels);
  if (layout.raw_bytes() > kLargestValue)
    fail("decodes to more than the limit of {}", format_bytes(kLargestValue));
  // Even silence takes FLAC ten bytes for each block of at most 65,535 frames.
  constexpr std::uint64_t kMostFramesPerByte = 8192;
  if (info.frames / kMostFramesPerByte > file.size())
    fail("is damaged or cut short: it is too small for its {} frames", info.frames);
  char* samples = arena.take(layout.raw_bytes());
  const sf_count_t frames = read_frames(sound.get(), type, samples, info.frames);
  if (frames != info.frames || sf_error(sound.get()) != SF_ERR_NO_ERROR)
    fail("is damaged or cut short: {} of its {} frames decode", frames, info.frames);
  return {layout, {samples, layout.raw_bytes()}};
}

}  // namespace

Audio read_audio(std::string_view file, Arena& arena) {
  if (file.empty()) fail("is empty");
  const WavChunks chunks = find_wav_chunks(file);
  const std::optional<Value> plain = read_plain_wav(chunks);
  return {plain ? *plain : read_with_libsndfile(file, arena), chunks.ends_early};
}

}  // namespace stoker::data

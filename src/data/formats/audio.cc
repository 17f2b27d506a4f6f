#include "data/formats/audio.h"

#include <sndfile.h>

#include <algorithm>
#include <cstdio>

#include "base/units.h"
#include "data/common/fail.h"
#include "data/formats/wav.h"

namespace stoker::data {
namespace {

Layout audio_layout(Type type, std::uint32_t rate, std::uint64_t frames, std::uint32_t channels) {
  Layout layout{Kind::Audio, type, rate};
  layout.shape.append(frames);
  if (channels > 1) layout.shape.append(channels);
  return layout;
}

// Most audio is WAV whose samples are already as we want them, and needs no copy.
std::optional<Value> read_plain_wav(std::string_view file, const WavChunks& chunks) {
  if (chunks.data_size == 0) return std::nullopt;
  const int encoding = load<std::uint16_t>(chunks.format.data());
  const std::uint32_t channels = load<std::uint16_t>(&chunks.format[2]);
  const auto rate = load<std::int32_t>(&chunks.format[4]);
  const std::size_t frame_bytes = load<std::uint16_t>(&chunks.format[12]);
  const int bits = load<std::uint16_t>(&chunks.format[14]);
  const bool is_int16 = encoding == 1 && bits == 16;
  if (!is_int16 && (encoding != 3 || bits != 32)) return std::nullopt;
  if (channels == 0 || rate <= 0 || frame_bytes != channels * bits / 8) return std::nullopt;
  const std::size_t frames = chunks.data_size / frame_bytes;
  return Value{audio_layout(is_int16 ? Type::Int16 : Type::Float32, rate, frames, channels),
               file.substr(chunks.data_at, frames * frame_bytes)};
}

struct AudioStream {
  AudioBytes bytes;
  // Where a streamed WAV file's length belongs. libsndfile would take a zero there at its word.
  std::optional<sf_count_t> unknown_length_at;
  sf_count_t position = 0;

  static AudioStream& of(void* self) { return *static_cast<AudioStream*>(self); }
  static sf_count_t length(void* self) { return of(self).bytes.size(); }
  static sf_count_t tell(void* self) { return of(self).position; }

  static sf_count_t seek(sf_count_t offset, int from, void* self) {
    const sf_count_t origin = from == SEEK_CUR ? tell(self) : from == SEEK_END ? length(self) : 0;
    sf_count_t target = 0;
    if (__builtin_add_overflow(origin, offset, &target) || target < 0) return -1;
    return of(self).position = target;
  }

  static sf_count_t read(void* into, sf_count_t count, void* self) try {
    if (count <= 0) return 0;
    AudioStream& stream = of(self);
    const sf_count_t start = stream.position;
    stream.position += stream.bytes.copy(static_cast<char*>(into), count, start);
    if (const auto field = stream.unknown_length_at) {
      for (sf_count_t at = std::max(start, *field); at < std::min(stream.position, *field + 4);
           ++at)
        static_cast<char*>(into)[at - start] = '\xFF';
    }
    return stream.position - start;
  } catch (const Error&) {
    return 0;  // It cannot pass through C. Too few frames then decode.
  }
};

Type type_for_subformat(int format) {
  switch (format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_24:
    case SF_FORMAT_PCM_32: return Type::Int32;
    case SF_FORMAT_FLOAT:
    case SF_FORMAT_MPEG_LAYER_III:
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

class Sound {
 public:
  Sound(const AudioBytes& file, const std::optional<WavChunks>& chunks) : stream_{file} {
    if (file.size() == 0) fail("is empty");
    if (chunks && chunks->is_streamed) stream_.unknown_length_at = chunks->data_at - 4;
    SF_VIRTUAL_IO calls{AudioStream::length, AudioStream::seek, AudioStream::read, nullptr,
                        AudioStream::tell};
    sound_.reset(sf_open_virtual(&calls, SFM_READ, &info_, &stream_));
    if (!sound_) fail("cannot be read as audio: {}", sf_error_number(sf_error(nullptr)));
    if (info_.frames == SF_COUNT_MAX) fail("does not say how long it is; encode it again");
    // Even silence takes FLAC ten bytes for each block of at most 65,535 frames.
    constexpr std::uint64_t kMostFramesPerByte = 8192;
    if (info_.frames / kMostFramesPerByte > file.size())
      fail("is damaged or cut short: it is too small for its {} frames", info_.frames);
  }
  explicit Sound(const InputFile& file)
      : Sound(AudioBytes(file), find_wav_chunks(AudioBytes(file))) {}

  AudioLength length() const { return {info_.frames, info_.samplerate}; }

  Value read(sf_count_t first, sf_count_t count, Arena& arena) {
    const Type type = type_for_subformat(info_.format);
    Layout layout = audio_layout(type, info_.samplerate, count, info_.channels);
    if (layout.raw_bytes() > kLargestValue)
      fail("decodes to more than the limit of {}", format_bytes(kLargestValue));
    if (first > 0 && sf_seek(sound_.get(), first, SEEK_SET) != first)
      fail("is damaged or cut short: its frame {} cannot be reached", first);
    char* samples = arena.take(layout.raw_bytes());
    const sf_count_t frames = read_frames(sound_.get(), type, samples, count);
    // Without a header of its own, an MP3 file's length is an estimate.
    constexpr double kMostMisestimate = 0.02;
    constexpr sf_count_t kTwoMp3Frames = 2304;
    if ((info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG && frames > 0 &&
        count - frames <= kTwoMp3Frames + kMostMisestimate * count)
      layout.shape.sizes[0] = count = frames;
    if (frames != count || sf_error(sound_.get()) != SF_ERR_NO_ERROR)
      fail("is damaged or cut short: {} of its {} frames decode", frames, count);
    return {layout, {samples, layout.raw_bytes()}};
  }

 private:
  AudioStream stream_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, sf_close};
};

}  // namespace

double Segment::frames_per_unit(const AudioLength& audio) const {
  return units_per_second == kInFrames ? 1 : audio.sample_rate / units_per_second;
}

bool Segment::fits(const AudioLength& audio) const {
  constexpr double kRoundingSeconds = 0.05;
  constexpr double kRoundingShare = 0.05;
  const double scale = frames_per_unit(audio);
  if (std::round(start * scale) >= audio.frames) return start == 0 && std::isinf(end);
  if (std::isinf(end)) return true;
  const double slack =
      std::min(kRoundingSeconds * units_per_second, kRoundingShare * (end - start));
  return std::round((end - slack) * scale) <= audio.frames;
}

Value read_audio(std::string_view file, Arena& arena) {
  const AudioBytes bytes(file);
  const std::optional<WavChunks> chunks = find_wav_chunks(bytes);
  if (const auto plain = chunks ? read_plain_wav(file, *chunks) : std::nullopt) return *plain;
  Sound sound(bytes, chunks);
  return sound.read(0, sound.length().frames, arena);
}

Value read_audio(const InputFile& file, const Segment& segment, Arena& arena) {
  Sound sound(file);
  const AudioLength audio = sound.length();
  const double scale = segment.frames_per_unit(audio);
  if (!segment.fits(audio))
    fail("has no segment from {:.10g} to {:.10g}: it ends at {:.10g} {}", segment.start,
         segment.end, audio.frames / scale,
         segment.units_per_second == Segment::kInFrames ? "frames"
         : segment.units_per_second == 1                ? "s"
                                                        : "ms");
  const double first = std::round(segment.start * scale);
  const double end = segment.keeps_length
                         ? first + std::round((segment.end - segment.start) * scale)
                         : std::round(segment.end * scale);
  return sound.read(first, std::min<double>(end, audio.frames) - first, arena);
}

AudioLength measure_audio(const InputFile& file) { return Sound(file).length(); }

}  // namespace stoker::data

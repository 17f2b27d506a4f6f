#include "data/pack/codec.h"

#include <lz4.h>
#include <zstd.h>

#include <array>
#include <new>

#include "data/common/fail.h"
#include "data/kernels/kernels.h"

namespace stoker::data {
namespace {

constexpr std::array<std::string_view, kCodecCount> kCodecNames = {"none", "lz4", "zstd"};
constexpr int kZstdLevel = 3;

std::size_t compress_zstd(std::string_view raw, char* into, std::size_t room) {
  thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(
      ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), into, room, raw.data(), raw.size(), kZstdLevel);
  return ZSTD_isError(size) != 0 ? 0 : size;
}

bool decompress_zstd(std::string_view stored, char* into, std::size_t size) {
  thread_local const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return ZSTD_decompressDCtx(context.get(), into, size, stored.data(), stored.size()) == size;
}

bool decompress_lz4(std::string_view stored, char* into, std::size_t size) {
  return size <= LZ4_MAX_INPUT_SIZE && stored.size() <= LZ4_MAX_INPUT_SIZE &&
         LZ4_decompress_safe(stored.data(), into, stored.size(), size) == static_cast<int>(size);
}

}  // namespace

std::string_view name_of(Codec codec) { return kCodecNames[static_cast<int>(codec)]; }

Codec codec_named(std::string_view name) {
  for (int codec = 0; codec < kCodecCount; ++codec) {
    if (kCodecNames[codec] == name) return static_cast<Codec>(codec);
  }
  fail("there is no codec {}; choose none, lz4 or zstd", name);
}

std::string_view compress(Codec codec, std::string_view raw, std::size_t width, Arena& arena) {
  if (codec == Codec::None || raw.size() <= 8) return {};
  if (codec == Codec::Lz4 && raw.size() > LZ4_MAX_INPUT_SIZE) return {};
  if (width > 1) {
    char* shuffled = arena.take(raw.size());
    shuffle_bytes(raw.data(), raw.size() / width, width, shuffled);
    raw = {shuffled, raw.size()};
  }
  const std::size_t room = raw.size() - 1;
  char* into = arena.take(room);
  if (codec == Codec::Zstd) return {into, compress_zstd(raw, into, room)};
  return {into, static_cast<std::size_t>(LZ4_compress_default(raw.data(), into, raw.size(), room))};
}

std::string_view decompress(Codec codec, std::string_view stored, std::size_t raw_size,
                            std::size_t width, Arena& arena) {
  char* shuffled = arena.take(raw_size);
  if (!(codec == Codec::Lz4 ? decompress_lz4 : decompress_zstd)(stored, shuffled, raw_size))
    fail("is damaged: a value does not decompress");
  if (width == 1) return {shuffled, raw_size};
  char* raw = arena.take(raw_size);
  unshuffle_bytes(shuffled, raw_size / width, width, raw);
  return {raw, raw_size};
}

}  // namespace stoker::data

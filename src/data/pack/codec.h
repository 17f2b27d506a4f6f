#pragma once

#include <cstdint>
#include <string_view>

#include "data/common/bytes.h"

namespace stoker::data {

// Packs store these numbers, so they never change.
enum class Codec : std::uint8_t { None = 0, Lz4 = 1, Zstd = 2 };
constexpr int kCodecCount = 3;

std::string_view name_of(Codec codec);
Codec codec_named(std::string_view name);

// Both codecs first group the bytes of `width`-byte elements by their place in the element: the
// high bytes of numbers are much alike. The result is empty if it would be no smaller.
std::string_view compress(Codec codec, std::string_view raw, std::size_t width, Arena& arena);

std::string_view decompress(Codec codec, std::string_view stored, std::size_t raw_size,
                            std::size_t width, Arena& arena);

}  // namespace stoker::data

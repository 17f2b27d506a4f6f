#pragma once

#include <cstddef>
#include <cstdint>

#include "data/formats/value.h"

// The inner loops, compiled for several instruction sets and chosen at run time.
namespace stoker::data {

// Between passes, levels are 16-bit with this many fraction bits. Weights have 15.
constexpr int kLevelFractionBits = 7;
// Rows are worked on in whole vectors, so each needs this many elements to spare after its end.
constexpr std::size_t kRowSlack = 64;

// The weighted sum of `taps` rows of `count` bytes.
void blend_rows(const std::uint8_t* first, std::size_t stride, const std::int16_t* weights,
                int taps, std::size_t count, std::int16_t* out);

// Output pixel x is the sum of `taps` four-level pixels from starts[x] on. Each weight is given
// four times. `taps` is even, and the tables are filled up to a multiple of four pixels.
void blend_columns(const std::int16_t* row, const std::int32_t* starts, const std::int16_t* weights,
                   int taps, int fraction_bits, std::size_t pixels, std::uint8_t* out);

// From four-byte pixels to three planes, `plane` elements apart. These write nothing past the end.
void split_channels(const std::uint8_t* pixels, std::size_t count, std::uint8_t* out,
                    std::size_t plane);
void split_channels(const std::uint8_t* pixels, std::size_t count, const float* scales,
                    const float* shifts, float* out, std::size_t plane);

// The same, to three channels side by side.
void pack_channels(const std::uint8_t* pixels, std::size_t count, std::uint8_t* out);
void pack_channels(const std::uint8_t* pixels, std::size_t count, const float* scales,
                   const float* shifts, float* out);

// Each output is the mean of `channels` inputs times `factor`. `to` is `from` or Float32.
void convert_numbers(const char* in, Type from, std::size_t count, std::size_t channels,
                     float factor, Type to, char* out);

// The processor's own prefetching stops at the end of each page.
inline void prefetch_beyond(const char* start, std::size_t size) {
  constexpr std::size_t kDistance = 2048;
  for (std::size_t at = 0; at < size; at += 64) __builtin_prefetch(start + kDistance + at);
}

// Copies past the processor's cache. `out` and `size` are multiples of 64. Other threads
// are sure to see the result only after `finish_streaming`.
void stream_lines(const char* in, std::size_t size, char* out);
void finish_streaming();

// Gathers byte 0 of every element, then byte 1, and so on; and back.
void shuffle_bytes(const char* in, std::size_t count, std::size_t width, char* out);
void unshuffle_bytes(const char* in, std::size_t count, std::size_t width, char* out);

}  // namespace stoker::data

#include "data/formats/png.h"

#include <spng.h>

#include <algorithm>
#include <new>

#include "data/common/fail.h"

namespace stoker::data {
namespace {

class PngDecoder {
 public:
  explicit PngDecoder(std::string_view file) : context_(spng_ctx_new(0), spng_ctx_free) {
    if (!context_) throw std::bad_alloc();
    constexpr std::size_t kLargestChunk = 64 << 20;
    check(spng_set_chunk_limits(context_.get(), kLargestChunk, kLargestChunk));
    check(spng_set_png_buffer(context_.get(), file.data(), file.size()));
    check(spng_get_ihdr(context_.get(), &header_));
  }

  explicit PngDecoder(const Value& image) : PngDecoder(image.bytes) {
    if (shape() != image.layout.shape) fail("is not of the size recorded for it");
  }

  const spng_ihdr& header() const { return header_; }
  Shape shape() const { return {2, {header_.height, header_.width}}; }

  Pixels decode(spng_format format, Arena& arena) {
    std::size_t size = 0;
    check(spng_decoded_image_size(context_.get(), format, &size));
    auto* data = reinterpret_cast<std::uint8_t*>(arena.take(size));
    // Interlaced pixels of less than a byte are merged into what is there.
    if (header_.interlace_method != 0) std::fill_n(data, size, 0);
    check(spng_decode_image(context_.get(), data, size, format, 0));
    return {data, size / header_.height};
  }

  // Calls visit(index of the pixel, its level), for an image of one channel.
  template <typename Visit>
  void for_each_level(Arena& arena, const Visit& visit) {
    const Pixels rows = decode(SPNG_FMT_PNG, arena);
    const std::size_t bits = header_.bit_depth;
    for (std::size_t y = 0, index = 0; y < header_.height; ++y) {
      const std::uint8_t* row = rows.at(0, y);
      for (std::size_t x = 0; x < header_.width; ++x) {
        visit(index++, bits == 16
                           ? row[2 * x] | row[2 * x + 1] << 8
                           : row[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1 << bits) - 1));
      }
    }
  }

 private:
  static void check(int status) {
    if (status == SPNG_IO_EOF) fail("is cut short");
    if (status != 0) fail("cannot be read as PNG: {}", spng_strerror(status));
  }

  std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> context_;
  spng_ihdr header_{};
};

}  // namespace

Shape png_shape(std::string_view file) { return PngDecoder(file).shape(); }

Pixels decode_png(const Value& image, Arena& arena) {
  PngDecoder decoder(image);
  const spng_ihdr& header = decoder.header();
  if (header.color_type != SPNG_COLOR_TYPE_GRAYSCALE || header.bit_depth != 16)
    return decoder.decode(SPNG_FMT_RGBA8, arena);
  // Pillow clips 16-bit grey rather than scaling it.
  const Pixels pixels = new_pixels(header.width, header.height, arena);
  decoder.for_each_level(arena, [&](std::size_t index, int level) {
    std::fill_n(pixels.data + 4 * index, 4, std::min(level, 255));
  });
  return pixels;
}

Value decode_png_levels(const Value& image, Arena& arena) {
  PngDecoder decoder(image);
  const spng_ihdr& header = decoder.header();
  const bool is_grey = header.color_type == SPNG_COLOR_TYPE_GRAYSCALE;
  if (!is_grey && header.color_type != SPNG_COLOR_TYPE_INDEXED)
    fail("cannot be a mask: it is not a grey or palette PNG");
  // Pillow stretches these two depths to 0..255.
  const int stretch = !is_grey ? 1 : header.bit_depth == 2 ? 85 : header.bit_depth == 4 ? 17 : 1;
  const Layout layout{.type = Type::Int64, .shape = decoder.shape()};
  char* memory = arena.take(layout.raw_bytes());
  auto* levels = reinterpret_cast<std::int64_t*>(memory);
  decoder.for_each_level(arena,
                         [&](std::size_t index, int level) { levels[index] = level * stretch; });
  return {layout, {memory, layout.raw_bytes()}};
}

}  // namespace stoker::data

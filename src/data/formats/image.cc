#include "data/formats/image.h"

#include "data/common/fail.h"
#include "data/formats/jpeg.h"
#include "data/formats/png.h"
#include "data/formats/signature.h"
#include "data/formats/webp.h"

namespace stoker::data {
namespace {

bool is_jpeg(std::string_view file) { return file.starts_with("\xFF\xD8\xFF"); }
bool is_webp(std::string_view file) {
  return file.size() > 12 && file.starts_with("RIFF") && file.substr(8, 4) == "WEBP";
}
bool is_png(std::string_view file) { return file.starts_with("\x89PNG\r\n\x1A\n"); }

}  // namespace

Pixels new_pixels(std::size_t width, std::size_t height, Arena& arena) {
  return {reinterpret_cast<std::uint8_t*>(arena.take(width * height * 4)), width * 4};
}

Value read_image(std::string_view file) {
  if (file.empty()) fail("is empty");
  if (!is_jpeg(file) && !is_png(file) && !is_webp(file)) {
    const std::string_view format = format_by_signature(file);
    fail("is {}{}neither a JPEG nor a PNG nor a WebP image", format,
         format.empty() ? "" : ", and so ");
  }
  const Shape shape = is_jpeg(file)  ? jpeg_shape(file)
                      : is_png(file) ? png_shape(file)
                                     : webp_shape(file);
  if (shape.elements() > kMostPixels)
    fail("has {} pixels, past the limit of {}", shape.elements(), kMostPixels);
  return {{.kind = Kind::Image, .type = Type::Encoded, .shape = shape}, file};
}

Pixels decode_image(const Value& image, const Box& box, Arena& arena) {
  if (is_jpeg(image.bytes)) return decode_jpeg(image, box, arena);
  const Pixels whole = is_webp(image.bytes) ? decode_webp(image, arena) : decode_png(image, arena);
  return {whole.at(box.left, box.top), whole.stride};
}

void check_image(const Value& image, Arena& arena) {
  // The last pixel of a JPEG can be reached only through all of its compressed data.
  const auto& sizes = image.layout.shape.sizes;
  decode_image(image, {static_cast<int>(sizes[1]) - 1, static_cast<int>(sizes[0]) - 1, 1, 1},
               arena);
}

Value decode_mask(const Value& image, Arena& arena) {
  if (image.layout.type != Type::Encoded || !is_png(image.bytes))
    fail("cannot be a mask: it is not a grey or palette PNG");
  return decode_png_levels(image, arena);
}

}  // namespace stoker::data

#include "data/formats/webp.h"

#include <webp/decode.h>

#include "data/common/fail.h"

namespace stoker::data {

Shape webp_shape(std::string_view file) {
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(reinterpret_cast<const std::uint8_t*>(file.data()), file.size(), &features) !=
      VP8_STATUS_OK)
    fail("cannot be read as WebP");
  if (features.has_animation != 0) fail("is an animation, not one picture");
  return {
      2, {static_cast<std::uint32_t>(features.height), static_cast<std::uint32_t>(features.width)}};
}

Pixels decode_webp(const Value& image, Arena& arena) {
  const Shape shape = webp_shape(image.bytes);
  if (shape != image.layout.shape) fail("is not of the size recorded for it");
  const Pixels pixels = new_pixels(shape.sizes[1], shape.sizes[0], arena);
  if (WebPDecodeRGBAInto(reinterpret_cast<const std::uint8_t*>(image.bytes.data()),
                         image.bytes.size(), pixels.data, pixels.stride * shape.sizes[0],
                         static_cast<int>(pixels.stride)) == nullptr)
    fail("is a damaged WebP image, or is cut short");
  return pixels;
}

}  // namespace stoker::data

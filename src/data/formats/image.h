#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "data/common/bytes.h"
#include "data/formats/value.h"

namespace stoker::data {

constexpr std::uint64_t kMostPixels = 200'000'000;

struct Box {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
};

// Four bytes each: red, green, blue, and one that means nothing.
struct Pixels {
  std::uint8_t* data = nullptr;
  std::size_t stride = 0;

  std::uint8_t* at(std::size_t x, std::size_t y) const { return data + y * stride + x * 4; }
};

Pixels new_pixels(std::size_t width, std::size_t height, Arena& arena);

// JPEG, PNG or WebP, told by content. Reads the header only.
Value read_image(std::string_view file);

// The colours that Pillow's convert("RGB") gives. `box` must lie within the image.
Pixels decode_image(const Value& image, const Box& box, Arena& arena);

// Decodes all of it, and throws if that fails.
void check_image(const Value& image, Arena& arena);

// The grey levels or palette indexes of a PNG, as an array of int64.
Value decode_mask(const Value& image, Arena& arena);

}  // namespace stoker::data

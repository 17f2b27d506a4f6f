#pragma once

#include <array>
#include <optional>

#include "data/formats/image.h"
#include "data/transforms/geometry.h"

namespace stoker::data {

struct PictureSize {
  int height;
  int width;
};

// Of an image; or of a uint8 array shaped (H, W), (H, W, C) or (C, H, W), where C is 1, 3 or 4.
std::optional<PictureSize> picture_size(const Layout& layout);

// Turns a level of 0 to 255 into a float, channel by channel.
struct LevelMap {
  std::array<float, 3> scales;
  std::array<float, 3> shifts;
};

// Three planes in a batch, apart or interleaved. Strides count elements.
struct Planes {
  char* data;
  std::size_t row_stride;
  std::size_t plane_stride;
  std::size_t pixel_stride = 1;
};

// Resizes as Pillow does. Writes bytes, or floats if `levels` is given.
void draw_picture(const Value& picture, const Geometry& geometry, const LevelMap* levels,
                  const Planes& out, Arena& arena);

// Takes the nearest element of a two-dimensional array. `padding` is one element.
Value draw_mask(const Value& mask, const Geometry& geometry, const char* padding, Arena& arena);

}  // namespace stoker::data

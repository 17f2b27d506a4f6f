#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace stoker::data {

// The inner loops of effects on pictures. They round as Pillow does.

// Four bytes to a pixel.
struct Canvas {
  std::uint8_t* data;
  std::size_t stride;
  std::size_t width;
  std::size_t height;

  std::uint8_t* row(std::size_t y) const { return data + y * stride; }
};

int mean_grey(const Canvas& canvas);

// A factor of 1 changes nothing, and 0 gives the level, the grey or the smoothed picture.
void blend_with_level(const Canvas& canvas, int level, float factor);
void blend_with_grey(const Canvas& canvas, float factor);
void sharpen(const Canvas& in, float factor, const Canvas& out);

// Keeps the bits of `mask`, and inverts the levels from `threshold` on.
void mask_and_invert(const Canvas& canvas, int mask, int threshold);

// A whole turn is 256.
void turn_hue(const Canvas& canvas, int turn);

// `matrix` has two rows of three, and leads from output to input. `taps` is 1, 2 or 4 to an axis.
void warp(const Canvas& in, const double* matrix, int taps, std::uint32_t fill, const Canvas& out);

// Edges are reflected. `scratch` holds two rows of levels, and a pixel for each weight across.
void blur(const Canvas& in, std::span<const float> across, std::span<const float> down,
          float* scratch, const Canvas& out);

}  // namespace stoker::data

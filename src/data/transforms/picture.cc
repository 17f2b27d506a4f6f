#include "data/transforms/picture.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "data/kernels/kernels.h"
#include "data/transforms/resize_filter.h"

namespace stoker::data {
namespace {

struct PixelStrides {
  PictureSize size;
  std::size_t row;
  std::size_t pixel;
  std::size_t channel;
};

std::optional<PixelStrides> pixel_strides(const Layout& layout) {
  if (layout.shape.elements() - 1 >= kMostPixels * 4) return std::nullopt;
  const std::size_t a = layout.shape.sizes[0];
  const std::size_t b = layout.shape.sizes[1];
  const std::size_t c = layout.shape.sizes[2];
  const auto size = [](std::size_t height, std::size_t width) {
    return PictureSize{static_cast<int>(height), static_cast<int>(width)};
  };
  const auto is_channels = [](std::size_t count) { return count == 1 || count == 3 || count == 4; };
  if (layout.kind == Kind::Image) return PixelStrides{size(a, b), 3 * b, 3, 1};
  if (layout.type != Type::UInt8) return std::nullopt;
  if (layout.shape.rank == 2) return PixelStrides{size(a, b), b, 1, 0};
  if (layout.shape.rank != 3) return std::nullopt;
  if (is_channels(c)) return PixelStrides{size(a, b), b * c, c, c == 1 ? 0U : 1U};
  if (is_channels(a)) return PixelStrides{size(b, c), c, 1, a == 1 ? 0 : b * c};
  return std::nullopt;
}

Pixels fetch_pixels(const Value& picture, const Box& box, Arena& arena) {
  if (picture.layout.type == Type::Encoded) return decode_image(picture, box, arena);
  const PixelStrides strides = pixel_strides(picture.layout).value_or(PixelStrides{});
  const Pixels pixels = new_pixels(box.width, box.height, arena);
  for (int y = 0; y < box.height; ++y) {
    const char* in = &picture.bytes[(box.top + y) * strides.row + box.left * strides.pixel];
    for (std::uint8_t *out = pixels.at(0, y), *end = pixels.at(box.width, y); out < end; out += 4) {
      for (int channel = 0; channel < 3; ++channel) out[channel] = in[channel * strides.channel];
      in += strides.pixel;
    }
  }
  return pixels;
}

// `fetch` gives the pixels of a box of the stage's input; `emit` takes each row of its output.
template <typename Fetch, typename Emit>
void run_stage(const Stage& stage, const Fetch& fetch, const Emit& emit, Arena& arena) {
  const AxisMap& y = stage.y;
  const AxisMap& x = stage.x;
  if (y.is_plain_crop() && x.is_plain_crop() && !x.flipped) {
    const Pixels in = fetch({x.source_start + x.window_start, y.source_start + y.window_start,
                             x.window_size, y.window_size});
    for (int row = 0; row < y.window_size; ++row)
      emit(row, in.at(0, y.scaled_position(row) - y.window_start));
    return;
  }
  const Filter rows = make_filter(y, stage.interpolation, 1, arena);
  const Filter columns = make_filter(x, stage.interpolation, 4, arena);
  const Pixels in = fetch({columns.first, rows.first, columns.size, rows.size});
  const auto blended = zeros<std::int16_t>(4 * (columns.size + columns.taps) + kRowSlack, arena);
  const auto out = zeros<std::uint8_t>(4 * x.window_size + kRowSlack, arena);
  for (int row = 0; row < y.window_size; ++row) {
    blend_rows(in.at(0, rows.starts[row]), in.stride,
               &rows.weights[std::size_t{1} * row * rows.taps], rows.counts[row], 4 * columns.size,
               blended.data());
    blend_columns(blended.data(), columns.starts.data(), columns.weights.data(), columns.taps,
                  kLevelFractionBits - rows.lost_bits - columns.lost_bits, x.window_size,
                  out.data());
    emit(row, out.data());
  }
}

}  // namespace

std::optional<PictureSize> picture_size(const Layout& layout) {
  const auto strides = pixel_strides(layout);
  return strides ? std::optional(strides->size) : std::nullopt;
}

void draw_picture(const Value& picture, const Geometry& geometry, const LevelMap* levels,
                  const Planes& out, Arena& arena) {
  Pixels earlier;
  const auto fetch = [&](const Box& box) {
    return earlier.data == nullptr ? fetch_pixels(picture, box, arena)
                                   : Pixels{earlier.at(box.left, box.top), earlier.stride};
  };
  const std::size_t width = geometry.width();
  const auto emit = [&](std::size_t y, const std::uint8_t* row) {
    auto* bytes = reinterpret_cast<std::uint8_t*>(out.data) + y * out.row_stride;
    if (levels == nullptr)
      return out.pixel_stride == 1 ? split_channels(row, width, bytes, out.plane_stride)
                                   : pack_channels(row, width, bytes);
    float* floats = reinterpret_cast<float*>(out.data) + y * out.row_stride;
    if (out.pixel_stride != 1)
      return pack_channels(row, width, levels->scales.data(), levels->shifts.data(), floats);
    split_channels(row, width, levels->scales.data(), levels->shifts.data(), floats,
                   out.plane_stride);
  };
  for (const Stage& stage : geometry.stages()) {
    if (&stage == &geometry.stages().back() && stage.effects.empty())
      return run_stage(stage, fetch, emit, arena);
    const Pixels next = new_pixels(stage.x.window_size, stage.y.window_size, arena);
    run_stage(
        stage, fetch,
        [&](std::size_t y, const std::uint8_t* row) {
          std::memcpy(next.at(0, y), row, std::size_t{4} * stage.x.window_size);
        },
        arena);
    earlier = next;
    for (const Effect& effect : stage.effects)
      earlier = apply_effect(effect, earlier, stage.y.window_size, stage.x.window_size, arena);
  }
  for (int y = 0; y < geometry.height(); ++y) emit(y, earlier.at(0, y));
}

Value draw_mask(const Value& mask, const Geometry& geometry, const char* padding, Arena& arena) {
  Value drawn = mask;
  const std::size_t width = size_of(mask.layout.type);
  for (const Stage& stage : geometry.stages()) {
    const auto rows = nearest_inputs(stage.y, arena);
    const auto columns = nearest_inputs(stage.x, arena);
    const std::size_t stride = drawn.layout.shape.sizes[1];
    char* const start = arena.take(rows.size() * columns.size() * width);
    char* out = start;
    for (const std::int32_t row : rows) {
      for (const std::int32_t column : columns) {
        const char* in =
            row < 0 || column < 0 ? padding : &drawn.bytes[(row * stride + column) * width];
        out = width == 8 ? std::copy_n(in, 8, out) : std::copy_n(in, width, out);
      }
    }
    drawn.layout.shape.sizes = {static_cast<std::uint32_t>(rows.size()),
                                static_cast<std::uint32_t>(columns.size())};
    drawn.bytes = {start, out};
  }
  return drawn;
}

}  // namespace stoker::data

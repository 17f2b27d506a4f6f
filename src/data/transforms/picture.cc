#include "data/transforms/picture.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "data/kernels/kernels.h"

namespace stoker::data {
namespace {

template <typename Number>
std::span<Number> zeros(std::size_t count, Arena& arena) {
  const std::span numbers(reinterpret_cast<Number*>(arena.take(count * sizeof(Number))), count);
  std::fill(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// For numbers that are not negative. std::lround would be a call in an inner loop.
int nearest(double number) { return static_cast<int>(number + 0.5); }  // NOLINT(*-roundings)

// For each output along an axis, the run of inputs that it blends, and their weights.
struct Filter {
  int first = 0;  // Of the inputs that are used at all. `starts` count from it.
  int size = 1;
  int taps = 0;  // Room for each output; even.
  std::span<std::int32_t> starts;
  std::span<std::int32_t> counts;
  std::span<std::int16_t> weights;
};

// A triangle that widens with the reduction, which is what removes aliasing.
Filter make_filter(const AxisMap& axis, int repeats, Arena& arena) {
  const double scale = static_cast<double>(axis.source_size) / axis.scaled_size;
  const double reach = std::max(scale, 1.0);
  const std::size_t outputs = divide_up(axis.window_size, 4) * 4;
  Filter filter{.first = axis.source_size, .taps = static_cast<int>(std::ceil(reach)) * 2};
  filter.starts = zeros<std::int32_t>(outputs, arena);
  filter.counts = zeros<std::int32_t>(outputs, arena);
  filter.weights = zeros<std::int16_t>(outputs * filter.taps * repeats, arena);
  int end_of_used = 0;
  for (int output = 0; output < axis.window_size; ++output) {
    const int position = axis.scaled_position(output);
    if (!axis.is_visible(position)) continue;
    const double centre = (position + 0.5) * scale;
    const auto height = [&](int input) {
      return std::max(0.0, reach - std::abs(input + 0.5 - centre));
    };
    const int start = std::max(0, nearest(centre - reach));
    int end = std::min({axis.source_size, nearest(centre + reach), start + filter.taps});
    if (height(end - 1) == 0) --end;
    double total = 0;
    for (int input = start; input < end; ++input) total += height(input);
    // Rounding the running sum keeps the weights' sum exact, however many there are.
    const double unit = INT16_MAX / total;
    double sum = 0;
    for (int input = start, given = 0; input < end; ++input) {
      sum += height(input);
      const int weight = nearest(sum * unit) - given;
      std::fill_n(
          &filter.weights[(std::size_t{1} * output * filter.taps + input - start) * repeats],
          repeats, weight);
      given += weight;
    }
    filter.starts[output] = start;
    filter.counts[output] = end - start;
    filter.first = std::min(filter.first, start);
    end_of_used = std::max(end_of_used, end);
  }
  filter.first = std::min(filter.first, axis.source_size - 1);
  filter.size = std::max(1, end_of_used - filter.first);
  for (std::int32_t& start : filter.starts) start = std::max(0, start - filter.first);
  filter.first += axis.source_start;
  return filter;
}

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
  const auto& [y, x] = stage;
  if (y.is_plain_crop() && x.is_plain_crop() && !x.flipped) {
    const Pixels in = fetch({x.source_start + x.window_start, y.source_start + y.window_start,
                             x.window_size, y.window_size});
    for (int row = 0; row < y.window_size; ++row)
      emit(row, in.at(0, y.scaled_position(row) - y.window_start));
    return;
  }
  const Filter rows = make_filter(y, 1, arena);
  const Filter columns = make_filter(x, 4, arena);
  const Pixels in = fetch({columns.first, rows.first, columns.size, rows.size});
  const auto blended = zeros<std::int16_t>(4 * (columns.size + columns.taps) + kRowSlack, arena);
  const auto out = zeros<std::uint8_t>(4 * x.window_size + kRowSlack, arena);
  for (int row = 0; row < y.window_size; ++row) {
    blend_rows(in.at(0, rows.starts[row]), in.stride,
               &rows.weights[std::size_t{1} * row * rows.taps], rows.counts[row], 4 * columns.size,
               blended.data());
    blend_columns(blended.data(), columns.starts.data(), columns.weights.data(), columns.taps,
                  x.window_size, out.data());
    emit(row, out.data());
  }
}

// The input for each output, or -1 in the padding. It steps as Pillow does, to round as it does.
std::span<std::int32_t> nearest_inputs(const AxisMap& axis, Arena& arena) {
  const double step = static_cast<double>(axis.source_size) / axis.scaled_size;
  const auto scaled = zeros<std::int32_t>(axis.scaled_size, arena);
  double place = step / 2;
  for (std::int32_t& input : scaled) {
    input = axis.source_start + std::min(static_cast<int>(place), axis.source_size - 1);
    place += step;
  }
  const auto inputs = zeros<std::int32_t>(axis.window_size, arena);
  for (int output = 0; output < axis.window_size; ++output) {
    const int position = axis.scaled_position(output);
    inputs[output] = axis.is_visible(position) ? scaled[position] : -1;
  }
  return inputs;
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
  for (const Stage& stage : geometry.stages()) {
    const std::size_t width = stage.x.window_size;
    const bool is_last = &stage == &geometry.stages().back();
    const Pixels next = is_last ? Pixels() : new_pixels(width, stage.y.window_size, arena);
    const auto emit = [&](std::size_t y, const std::uint8_t* row) {
      if (!is_last) {
        std::memcpy(next.at(0, y), row, 4 * width);
      } else if (levels == nullptr) {
        split_channels(row, width, reinterpret_cast<std::uint8_t*>(out.data) + y * out.row_stride,
                       out.plane_stride);
      } else {
        split_channels(row, width, levels->scales.data(), levels->shifts.data(),
                       reinterpret_cast<float*>(out.data) + y * out.row_stride, out.plane_stride);
      }
    };
    run_stage(stage, fetch, emit, arena);
    earlier = next;
  }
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

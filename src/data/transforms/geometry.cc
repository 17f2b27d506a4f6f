#include "data/transforms/geometry.h"

#include <algorithm>
#include <cmath>

#include "data/common/fail.h"
#include "data/formats/image.h"

namespace stoker::data {
namespace {

AxisMap scaled_axis(int start, int size, int scaled, bool flipped) {
  return {start, size, scaled, 0, scaled, 0, scaled, flipped};
}

void crop_axis(AxisMap& axis, int start, int size) {
  axis.visible_start = std::max(axis.visible_start, axis.window_start);
  axis.visible_end = std::min(axis.visible_end, axis.window_start + axis.window_size);
  axis.window_start += axis.flipped ? axis.window_size - start - size : start;
  axis.window_size = size;
}

// Halves go to the even neighbour, as in Python.
int rounded(double number) { return static_cast<int>(std::nearbyint(std::min(number, 2e9))); }

int centred_start(int whole, int part) {
  return part > whole ? -((part - whole) / 2) : rounded((whole - part) / 2.0);
}

void require_sane_size(double height, double width) {
  if (height * width > kMostPixels)
    fail("would be transformed to {:.0f}x{:.0f}, past the limit of {} pixels", width, height,
         kMostPixels);
}

}  // namespace

bool AxisMap::is_plain_crop() const {
  return scaled_size == source_size && window_start >= visible_start &&
         window_start + window_size <= visible_end;
}

void Geometry::reset(int height, int width) {
  stages_.assign(1, {scaled_axis(0, height, height, false), scaled_axis(0, width, width, false)});
}

void Geometry::crop(int top, int left, int new_height, int new_width) {
  require_sane_size(new_height, new_width);
  crop_axis(stages_.back().y, top, new_height);
  crop_axis(stages_.back().x, left, new_width);
}

void Geometry::start_stage() {
  stages_.push_back(
      {scaled_axis(0, height(), height(), false), scaled_axis(0, width(), width(), false)});
}

void Geometry::resize(int new_height, int new_width, Interpolation interpolation) {
  require_sane_size(new_height, new_width);
  if (new_height == height() && new_width == width()) return;
  // Which pixel is nearest depends on the side that is counted from.
  const bool is_lopsided = interpolation == Interpolation::Nearest &&
                           (stages_.back().y.flipped || stages_.back().x.flipped);
  if (!stages_.back().y.is_plain_crop() || !stages_.back().x.is_plain_crop() || is_lopsided)
    start_stage();
  Stage& stage = stages_.back();
  stage.y = scaled_axis(stage.y.source_start + stage.y.window_start, stage.y.window_size,
                        new_height, stage.y.flipped);
  stage.x = scaled_axis(stage.x.source_start + stage.x.window_start, stage.x.window_size, new_width,
                        stage.x.flipped);
  stage.interpolation = interpolation;
}

void Geometry::resize_shorter_side(const Transform& transform) {
  double shorter = transform.size[0];
  double longer = std::floor(shorter * std::max(height(), width()) / std::min(height(), width()));
  if (transform.longest_side > 0 && longer > transform.longest_side) {
    shorter = std::max(std::floor(transform.longest_side * shorter / longer), 1.0);
    longer = transform.longest_side;
  }
  require_sane_size(shorter, longer);
  if (width() > height()) std::swap(shorter, longer);
  resize(static_cast<int>(longer), static_cast<int>(shorter), transform.interpolation);
}

void Geometry::crop_at_random(const Transform& transform, Random& random) {
  const int spare_rows = height() + 2 * transform.padding - transform.height();
  const int spare_columns = width() + 2 * transform.padding - transform.width();
  if (spare_rows < 0 || spare_columns < 0)
    fail("is {}x{}, smaller than the crop of {}x{}; resize it first", width(), height(),
         transform.width(), transform.height());
  const int top = static_cast<int>(random.below(spare_rows + 1)) - transform.padding;
  const int left = static_cast<int>(random.below(spare_columns + 1)) - transform.padding;
  crop(top, left, transform.height(), transform.width());
}

void Geometry::crop_random_area(const Transform& transform, Random& random) {
  constexpr int kAttempts = 10;
  const auto [narrowest, widest] = transform.ratio;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = random.between(transform.scale[0], transform.scale[1]) * height() * width();
    const double aspect = std::exp(random.between(std::log(narrowest), std::log(widest)));
    const int columns = rounded(std::sqrt(area * aspect));
    const int rows = rounded(std::sqrt(area / aspect));
    if (columns <= 0 || columns > width() || rows <= 0 || rows > height()) continue;
    const int top = static_cast<int>(random.below(height() - rows + 1));
    return crop(top, static_cast<int>(random.below(width() - columns + 1)), rows, columns);
  }
  const int rows = std::clamp(rounded(width() / narrowest), 1, height());
  const int columns = std::clamp(rounded(height() * widest), 1, width());
  crop((height() - rows) / 2, (width() - columns) / 2, rows, columns);
}

void Geometry::apply(const Transform& transform, Random random) {
  using Op = Transform::Op;
  if (transform.is_effect())
    return draw_effects(transform, height(), width(), random, stages_.back().effects);
  if (!stages_.back().effects.empty()) start_stage();
  switch (transform.op) {
    case Op::Resize:
      if (transform.size.size() == 1) return resize_shorter_side(transform);
      return resize(transform.height(), transform.width(), transform.interpolation);
    case Op::CenterCrop:
      return crop(centred_start(height(), transform.height()),
                  centred_start(width(), transform.width()), transform.height(), transform.width());
    case Op::RandomCrop: return crop_at_random(transform, random);
    case Op::RandomResizedCrop:
      crop_random_area(transform, random);
      return resize(transform.height(), transform.width(), transform.interpolation);
    default:
      AxisMap& axis = transform.op == Op::RandomVerticalFlip ? stages_.back().y : stages_.back().x;
      axis.flipped = axis.flipped != (random.between(0, 1) < transform.probability);
  }
}

}  // namespace stoker::data

#pragma once

#include <vector>

#include "data/common/random.h"
#include "data/transforms/effects.h"

namespace stoker::data {

// Along one axis: a range of the source is scaled, and a window of the result is taken.
struct AxisMap {
  int source_start = 0;
  int source_size = 0;
  int scaled_size = 0;
  int window_start = 0;
  int window_size = 0;
  // Outside these lies padding.
  int visible_start = 0;
  int visible_end = 0;
  bool flipped = false;

  int scaled_position(int output) const {
    return window_start + (flipped ? window_size - 1 - output : output);
  }
  bool is_visible(int scaled) const { return scaled >= visible_start && scaled < visible_end; }
  bool is_plain_crop() const;
};

struct Stage {
  AxisMap y;
  AxisMap x;
  Interpolation interpolation = Interpolation::Bilinear;
  std::vector<Effect> effects;  // On what the axes give.
};

// Crops, resizes and flips, folded into as few passes over the pixels as give the same picture.
class Geometry {
 public:
  void reset(int height, int width);
  // Draws as torchvision's transform of that name does.
  void apply(const Transform& transform, Random random);

  int height() const { return stages_.back().y.window_size; }
  int width() const { return stages_.back().x.window_size; }
  const std::vector<Stage>& stages() const { return stages_; }

 private:
  void crop(int top, int left, int new_height, int new_width);
  void start_stage();
  void resize(int new_height, int new_width, Interpolation interpolation);
  void resize_shorter_side(const Transform& transform);
  void crop_at_random(const Transform& transform, Random& random);
  void crop_random_area(const Transform& transform, Random& random);

  std::vector<Stage> stages_;
};

}  // namespace stoker::data

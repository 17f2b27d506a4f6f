#pragma once

#include <span>

#include "data/transforms/geometry.h"

namespace stoker::data {

// Each box is left, top, right and bottom in pixels or, if they `have_sizes`, left, top, width and
// height. What is cropped away is cut off, so a box may be left with no area.
void move_boxes(std::span<float> boxes, bool have_sizes, const Geometry& geometry);

}  // namespace stoker::data

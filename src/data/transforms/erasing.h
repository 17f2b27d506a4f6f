#pragma once

#include <optional>

#include "data/common/random.h"
#include "data/transforms/picture.h"

namespace stoker::data {

// A part of the finished picture that RandomErasing fills.
struct Patch {
  Box box;
  const Transform* transform;
  const LevelMap* to_output;  // From the units of the fill.
  Random noise;
};

// Draws as torchvision does.
std::optional<Patch> draw_patch(const Transform& transform, const LevelMap& to_output,
                                PictureSize size, Random random);

void erase(const Patch& patch, bool is_float, const Planes& out);

}  // namespace stoker::data

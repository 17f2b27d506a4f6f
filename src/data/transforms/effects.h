#pragma once

#include <vector>

#include "data/common/bytes.h"
#include "data/common/random.h"
#include "data/formats/image.h"
#include "data/transforms/transform.h"

namespace stoker::data {

// A change to a picture that keeps its size, with its random draws made.
struct Effect {
  // The first fourteen are what RandAugment and TrivialAugmentWide choose from.
  enum class Kind {
    Identity,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
    Hue,
    Blur,
  };

  Kind kind;
  double amount;
  const Transform* transform;
};

// Draws as torchvision's transform of that name does.
void draw_effects(const Transform& transform, int height, int width, Random& random,
                  std::vector<Effect>& effects);

// Computes as Pillow does. The result may lie where the input did.
Pixels apply_effect(const Effect& effect, const Pixels& pixels, int height, int width,
                    Arena& arena);

}  // namespace stoker::data

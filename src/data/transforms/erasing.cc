#include "data/transforms/erasing.h"

#include <cmath>
#include <numbers>

namespace stoker::data {
namespace {

class NormalNoise {
 public:
  explicit NormalNoise(Random random) : random_(random) {}

  // Box and Muller's method, which gives two at a time.
  float next() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    const float radius = std::sqrt(-2 * std::log(static_cast<float>(1 - random_.between(0, 1))));
    const auto angle = static_cast<float>(random_.between(0, 2 * std::numbers::pi));
    spare_ = radius * std::sin(angle);
    return radius * std::cos(angle);
  }

 private:
  Random random_;
  bool has_spare_ = false;
  float spare_ = 0;
};

template <typename Number>
void fill_patch(const Patch& patch, const Planes& out) {
  const Transform::Augmenting& settings = patch.transform->augmenting;
  NormalNoise noise(patch.noise);
  for (int channel = 0; channel < 3; ++channel) {
    const float scale = patch.to_output->scales[channel];
    const float shift = patch.to_output->shifts[channel];
    const float fill = settings.fill[channel];
    for (int y = patch.box.top; y < patch.box.top + patch.box.height; ++y) {
      Number* place = reinterpret_cast<Number*>(out.data) + channel * out.plane_stride +
                      y * out.row_stride + patch.box.left * out.pixel_stride;
      for (int x = 0; x < patch.box.width; ++x, place += out.pixel_stride)
        *place =
            static_cast<Number>((settings.fills_with_noise ? noise.next() : fill) * scale + shift);
    }
  }
}

}  // namespace

std::optional<Patch> draw_patch(const Transform& transform, const LevelMap& to_output,
                                PictureSize size, Random random) {
  constexpr int kAttempts = 10;
  if (random.between(0, 1) >= transform.probability) return std::nullopt;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area =
        random.between(transform.scale[0], transform.scale[1]) * size.height * size.width;
    const double aspect =
        std::exp(random.between(std::log(transform.ratio[0]), std::log(transform.ratio[1])));
    const double rows = std::nearbyint(std::sqrt(area * aspect));
    const double columns = std::nearbyint(std::sqrt(area / aspect));
    if (rows >= size.height || columns >= size.width) continue;
    Box box{.width = static_cast<int>(columns), .height = static_cast<int>(rows)};
    box.top = random.below(size.height - box.height + 1);
    box.left = random.below(size.width - box.width + 1);
    return Patch{box, &transform, &to_output, random};
  }
  return std::nullopt;
}

void erase(const Patch& patch, bool is_float, const Planes& out) {
  is_float ? fill_patch<float>(patch, out) : fill_patch<std::uint8_t>(patch, out);
}

}  // namespace stoker::data

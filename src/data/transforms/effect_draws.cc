#include <cmath>

#include "data/common/fail.h"
#include "data/transforms/effects.h"

namespace stoker::data {
namespace {

using EffectKind = Effect::Kind;

// What a policy does in its last bin.
struct Strongest {
  double shear;
  double shift_x;
  double shift_y;
  double degrees;
  double enhancement;
  double bits;
};

Effect draw_from_policy(const Transform& policy, int height, int width, Random& random) {
  const bool is_wide = policy.op == Transform::Op::TrivialAugmentWide;
  constexpr double kShift = 150.0 / 331;
  const Strongest most = is_wide ? Strongest{0.99, 32, 32, 135, 0.99, 6}
                                 : Strongest{0.3, kShift * width, kShift * height, 30, 0.9, 4};
  const auto kind = static_cast<EffectKind>(random.below(static_cast<int>(EffectKind::Hue)));
  const double bin = is_wide ? random.below(policy.augmenting.bins) : policy.augmenting.magnitude;
  const double last = policy.augmenting.bins - 1;
  const double sign = random.below(2) == 0 ? 1 : -1;
  const auto either_way = [&](double largest) {
    return sign * static_cast<float>(largest * bin / last);
  };
  const double amount = [&] {
    switch (kind) {
      case EffectKind::ShearX:
      case EffectKind::ShearY: return either_way(most.shear);
      case EffectKind::TranslateX: return std::trunc(either_way(most.shift_x));
      case EffectKind::TranslateY: return std::trunc(either_way(most.shift_y));
      case EffectKind::Rotate: return either_way(most.degrees);
      case EffectKind::Posterize: return 8 - std::nearbyint(bin / (last / most.bits));
      case EffectKind::Solarize: return 255 * (last - bin) / last;
      default: return 1 + either_way(most.enhancement);
    }
  }();
  return {kind, amount, &policy};
}

void draw_jitter(const Transform& jitter, Random& random, std::vector<Effect>& effects) {
  const std::size_t first = effects.size();
  const double* range = jitter.augmenting.jitter.data();
  for (const EffectKind kind :
       {EffectKind::Brightness, EffectKind::Contrast, EffectKind::Color, EffectKind::Hue}) {
    const double unchanged = kind == EffectKind::Hue ? 0 : 1;
    if (range[0] != unchanged || range[1] != unchanged)
      effects.push_back({kind, random.between(range[0], range[1]), &jitter});
    range += 2;
  }
  random.shuffle(std::span(effects).subspan(first));
}

}  // namespace

void draw_effects(const Transform& transform, int height, int width, Random& random,
                  std::vector<Effect>& effects) {
  const Transform::Augmenting& settings = transform.augmenting;
  switch (transform.op) {
    case Transform::Op::ColorJitter: return draw_jitter(transform, random, effects);
    case Transform::Op::RandomGrayscale:
      if (random.between(0, 1) < transform.probability)
        effects.push_back({EffectKind::Color, 0, &transform});
      return;
    case Transform::Op::GaussianBlur:
      if (settings.kernel[0] >= 2 * width || settings.kernel[1] >= 2 * height)
        fail("is {}x{}, too small to blur with a kernel of {}x{}", width, height,
             settings.kernel[0], settings.kernel[1]);
      return effects.push_back(
          {EffectKind::Blur, random.between(settings.sigma[0], settings.sigma[1]), &transform});
    default:
      for (int count = 0; count < settings.operations; ++count)
        effects.push_back(draw_from_policy(transform, height, width, random));
  }
}

}  // namespace stoker::data

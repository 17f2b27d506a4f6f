#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "data/kernels/sound.h"

namespace stoker::data {

enum class Interpolation { Nearest, Bilinear, Bicubic };

// As python/stoker/transforms describes them, and with the values that it has checked.
struct Transform {
  enum class Op {
    Resize,
    CenterCrop,
    RandomCrop,
    RandomResizedCrop,
    RandomHorizontalFlip,
    RandomVerticalFlip,
    RandAugment,
    TrivialAugmentWide,
    ColorJitter,
    RandomGrayscale,
    GaussianBlur,
    RandomErasing,
    Resample,
    MelSpectrogram,
    AmplitudeToDB,
    TimeMasking,
    FrequencyMasking,
    ToFloat,
    Normalize,
    ToMono,
    AsMask,
    AsBoxes,
  };

  struct Augmenting {
    int operations = 1;
    int magnitude = 0;
    int bins = 31;
    std::array<double, 8> jitter{};  // The ranges of brightness, contrast, saturation and hue.
    std::array<double, 2> sigma{};
    std::array<double, 2> kernel{};  // Width and height.
    std::array<double, 3> fill{};
    bool fills_with_noise = false;
  };

  struct Resampling {
    int from = 0;  // 0 for the sample's own rate.
    int to = 0;
    int zero_crossings = 0;
    double rolloff = 0;
    double beta = -1;  // Of a Kaiser window; negative for Hann's.

    auto operator<=>(const Resampling&) const = default;
  };

  Op op = Op::ToFloat;
  std::string name;
  std::vector<int> size;  // One number, or height and width.
  int longest_side = 0;
  Interpolation interpolation = Interpolation::Bilinear;
  int padding = 0;
  double probability = 0;
  std::array<double, 2> scale{};
  std::array<double, 2> ratio{};
  std::array<double, 3> mean{};
  std::array<double, 3> deviation{};
  double factor = 0;  // 0 for the full scale of audio or pixels.
  bool boxes_have_sizes = false;
  std::map<std::string, int> hops;
  std::map<std::string, int> axes;
  std::map<int, double> gates;  // The chance of each RandomApply around it, by that one's number.
  Augmenting augmenting;
  Resampling resampling;
  Spectrum spectrum;
  double top_db = -1;  // Negative for no floor.
  int longest_mask = 0;

  int height() const { return size.front(); }
  int width() const { return size.back(); }
  bool is_geometric() const { return op <= Op::RandomVerticalFlip; }
  bool is_policy() const { return op == Op::RandAugment || op == Op::TrivialAugmentWide; }
  bool is_effect() const { return op >= Op::RandAugment && op <= Op::GaussianBlur; }
  bool is_for_signals() const { return op >= Op::Resample && op <= Op::FrequencyMasking; }
  bool is_step() const { return op < Op::ToFloat; }
};

// Its fields share each random draw.
struct TransformGroup {
  std::vector<std::string> fields;
  std::vector<Transform> transforms;
};

}  // namespace stoker::data

#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

namespace stoker::data {

// As python/stoker/transforms.py describes them, and with the values that it has checked.
struct Transform {
  enum class Op {
    Resize,
    CenterCrop,
    RandomCrop,
    RandomResizedCrop,
    RandomHorizontalFlip,
    RandomVerticalFlip,
    ToFloat,
    Normalize,
    ToMono,
    AsMask,
  };

  Op op = Op::ToFloat;
  std::string name;
  std::vector<int> size;  // One number, or height and width.
  int padding = 0;
  double probability = 0;
  std::array<double, 2> scale{};
  std::array<double, 2> ratio{};
  std::array<double, 3> mean{};
  std::array<double, 3> deviation{};
  double factor = 0;  // 0 for the full scale of audio or pixels.
  std::map<std::string, int> hops;
  std::map<std::string, int> axes;

  int height() const { return size.front(); }
  int width() const { return size.back(); }
  bool is_geometric() const { return op < Op::ToFloat; }
};

// Its fields share each random draw.
struct TransformGroup {
  std::vector<std::string> fields;
  std::vector<Transform> transforms;
};

}  // namespace stoker::data

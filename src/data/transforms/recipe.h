#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/transforms/picture.h"

namespace stoker::data {

// What happens to one field on its way into a batch.
struct FieldRecipe {
  enum class Way { Array, Picture, Mask, Strings };

  std::string name;
  Kind kind = Kind::Array;
  Way way = Way::Array;
  bool is_transformed = false;
  bool to_float = false;
  bool to_mono = false;
  double factor = 0;
  LevelMap levels{};
  int crop_axis = 0;  // Of an array that is cropped in time; negative from the end.
  double pad_value = 0;
  unsigned varying_axes = 0;  // A bit for each axis of the result whose size differs by sample.
  bool gives_length = true;
};

// A geometric transform, and the fields that it moves together. The first of them leads.
struct Step {
  Transform transform;
  std::vector<int> fields;
  std::vector<int> hops;  // For a crop in time: the leader's elements to one of each field's.
};

struct Recipe {
  std::vector<FieldRecipe> fields;
  std::vector<Step> steps;
};

// Throws if a transform does not suit its field.
Recipe make_recipe(const std::vector<FieldSummary>& fields,
                   const std::vector<TransformGroup>& groups,
                   const std::map<std::string, double>& pad_values);

}  // namespace stoker::data

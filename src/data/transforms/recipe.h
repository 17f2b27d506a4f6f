#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/transforms/picture.h"

namespace stoker::data {

// What happens to one field on its way into a batch.
struct FieldRecipe {
  enum class Way { Array, Picture, Mask, Boxes, Strings };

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
  bool channels_last = false;
  bool is_signal = false;       // An array that is resampled, or is or becomes a spectrogram.
  bool is_spectrogram = false;  // It becomes one, and only its last axis can vary.
  int is_rate_of = -1;          // The field whose sample rate it holds, if that changes.
  int follows = -1;             // The picture that boxes belong to.
  bool boxes_have_sizes = false;

  unsigned varying_axes_of(const Shape& shape) const {
    return is_spectrogram && varying_axes != 0 ? 1U << (shape.rank - 1) : varying_axes;
  }
};

// A transform that is planned for each sample, and the fields that share its draws. The first
// leads.
struct Step {
  Transform transform;
  std::vector<int> fields;
  std::vector<int> hops;  // For a crop in time: the leader's elements to one of each field's.
  std::vector<LevelMap> to_output;  // For erasing: from each field's units at this point.
};

struct Recipe {
  std::vector<FieldRecipe> fields;
  std::vector<Step> steps;
};

// Throws if a transform does not suit its field.
Recipe make_recipe(const std::vector<FieldSummary>& fields,
                   const std::vector<TransformGroup>& groups,
                   const std::map<std::string, double>& pad_values, bool channels_last = false);

}  // namespace stoker::data

#pragma once

#include "data/transforms/erasing.h"
#include "data/transforms/padded_copy.h"
#include "data/transforms/recipe.h"
#include "data/transforms/signal.h"

namespace stoker::data {

// What one value of one sample will become. It is known before a byte of the value is read, so
// that the value can be written straight into its place in the batch.
struct ValuePlan {
  Type type;
  Shape shape;
  std::uint64_t skipped_elements;  // Before a crop in time.
  std::uint32_t sample_rate;
  bool is_time_first;
  Geometry geometry;
  std::vector<Patch> patches;
  std::vector<SignalStep> signal_steps;
};

// Fills a plan for each field of the recipe.
void plan_sample(const Recipe& recipe, const Layout* layouts, const Random& random,
                 ValuePlan* plans);

// Fills the whole slot.
void write_value(const FieldRecipe& field, const Value& value, const ValuePlan& plan,
                 const Shape& slot, const Padding& padding, Destination out, Arena& arena);

}  // namespace stoker::data

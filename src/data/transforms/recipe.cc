#include "data/transforms/recipe.h"

#include <algorithm>

#include "data/common/fail.h"
#include "data/common/lists.h"

namespace stoker::data {
namespace {

using Op = Transform::Op;
using Way = FieldRecipe::Way;
using Chain = std::vector<const Transform*>;

int field_number(const std::vector<FieldSummary>& fields, const std::string& name,
                 std::string_view purpose) {
  const int number = index_by_name(fields, name);
  if (number < 0) fail("{} names {}, which is not among the fields being loaded", purpose, name);
  return number;
}

bool is_crop_in_time(const Transform& transform) {
  return (transform.op == Op::RandomCrop || transform.op == Op::CenterCrop) &&
         transform.size.size() == 1 && transform.padding == 0;
}

bool suits(const Transform& transform, const FieldRecipe& field) {
  switch (field.way) {
    case Way::Picture: return transform.op != Op::ToMono;
    case Way::Mask:
      return transform.is_geometric() || transform.op == Op::AsMask || transform.op == Op::ToFloat;
    case Way::Array:
      return is_crop_in_time(transform) || transform.op == Op::ToFloat ||
             (transform.op == Op::ToMono && field.kind == Kind::Audio);
    default: return false;
  }
}

Way choose_way(const FieldSummary& field, const Chain& chain) {
  if (!is_tensor(field.kind)) return Way::Strings;
  if (field.kind == Kind::Audio) return Way::Array;
  if (std::any_of(chain.begin(), chain.end(), [](auto* step) { return step->op == Op::AsMask; }))
    return Way::Mask;
  const bool holds_pixels = field.types == std::vector{Type::UInt8} && field.smallest.rank >= 2;
  // A square crop of pixels, unless the user names an axis to crop along.
  const auto is_for_pictures = [&](const Transform* transform) {
    return transform->op != Op::ToFloat && !transform->axes.contains(field.name) &&
           !transform->hops.contains(field.name);
  };
  return field.kind == Kind::Image ||
                 (holds_pixels && std::any_of(chain.begin(), chain.end(), is_for_pictures))
             ? Way::Picture
             : Way::Array;
}

void plan_values(const Chain& chain, FieldRecipe& field) {
  std::array<double, 3> scales = {1, 1, 1};
  std::array<double, 3> shifts{};
  for (const Transform* transform : chain) {
    if (!suits(*transform, field))
      fail("{} does not suit the {} field {}{}", transform->name, name_of(field.kind), field.name,
           field.kind == Kind::Array ? "; image transforms need uint8 pixels, or AsMask()" : "");
    field.to_mono |= transform->op == Op::ToMono;
    field.to_float |= transform->op == Op::ToFloat || transform->op == Op::Normalize;
    if (transform->op == Op::ToFloat) field.factor = transform->factor;
    if (transform->op != Op::Normalize) continue;
    for (int channel = 0; channel < 3; ++channel) {
      scales[channel] /= transform->deviation[channel];
      shifts[channel] =
          (shifts[channel] - transform->mean[channel]) / transform->deviation[channel];
    }
  }
  for (int channel = 0; channel < 3; ++channel) {
    field.levels.scales[channel] = scales[channel] * (field.factor != 0 ? field.factor : 1.0 / 255);
    field.levels.shifts[channel] = shifts[channel];
  }
}

unsigned find_varying_axes(const FieldSummary& summary, const FieldRecipe& field,
                           const Chain& chain) {
  unsigned axes = 0;
  for (int axis = 0; axis < summary.smallest.rank; ++axis)
    axes |= summary.smallest.sizes[axis] != summary.largest.sizes[axis] ? 1U << axis : 0;
  if (field.way == Way::Array) return field.to_mono ? axes & 1 : axes;
  const bool size_is_fixed = std::any_of(chain.begin(), chain.end(), [](const Transform* step) {
    return !step->size.empty() && (step->op != Op::Resize || step->size.size() == 2);
  });
  if (size_is_fixed || axes == 0) return 0;
  return field.way == Way::Picture ? 0b110 : 0b11;
}

void plan_crop_in_time(Step& step, std::vector<FieldRecipe>& fields) {
  const Transform& crop = step.transform;
  for (const int number : step.fields) {
    FieldRecipe& field = fields[number];
    const int hop = crop.hops.contains(field.name) ? crop.hops.at(field.name) : 1;
    if (number == step.fields[0] && hop != 1)
      fail("{} measures by its first field, so that must be the finest, not {}", crop.name,
           field.name);
    if (crop.size[0] % hop != 0)
      fail("{} of {} is not a whole number of {}'s hops of {}", crop.name, crop.size[0], field.name,
           hop);
    step.hops.push_back(hop);
    field.crop_axis = field.kind == Kind::Audio        ? 0
                      : crop.axes.contains(field.name) ? crop.axes.at(field.name)
                                                       : -1;
  }
}

Step make_step(const Transform& transform, const TransformGroup& group,
               const std::vector<FieldSummary>& summaries, Recipe& recipe) {
  Step step{transform};
  for (const std::string& name : group.fields)
    step.fields.push_back(index_by_name(summaries, name));
  for (const auto* named : {&transform.hops, &transform.axes}) {
    for (const auto& entry : *named) {
      if (!has(group.fields, entry.first))
        fail("{} names {}, which it is not applied to", transform.name, entry.first);
    }
  }
  const auto is_array = [&](int field) { return recipe.fields[field].way == Way::Array; };
  if (std::none_of(step.fields.begin(), step.fields.end(), is_array)) return step;
  if (!std::all_of(step.fields.begin(), step.fields.end(), is_array))
    fail("{} cannot move a picture and an array together; give the array AsMask()", transform.name);
  for (const Step& earlier : recipe.steps) {
    for (const int field : step.fields) {
      if (has(earlier.fields, field)) fail("field {} is cropped twice", summaries[field].name);
    }
  }
  plan_crop_in_time(step, recipe.fields);
  return step;
}

}  // namespace

Recipe make_recipe(const std::vector<FieldSummary>& fields,
                   const std::vector<TransformGroup>& groups,
                   const std::map<std::string, double>& pad_values) {
  std::vector<Chain> chains(fields.size());
  for (const TransformGroup& group : groups) {
    for (const std::string& name : group.fields) {
      Chain& chain = chains[field_number(fields, name, "transforms")];
      for (const Transform& transform : group.transforms) chain.push_back(&transform);
    }
  }

  Recipe recipe;
  for (std::size_t number = 0; number < fields.size(); ++number) {
    const FieldSummary& summary = fields[number];
    const Chain& chain = chains[number];
    FieldRecipe field{summary.name, summary.kind, choose_way(summary, chain), !chain.empty()};
    plan_values(chain, field);
    field.varying_axes = find_varying_axes(summary, field, chain);
    field.gives_length = index_by_name(fields, field.name + "_length") < 0;
    if (!field.gives_length &&
        std::any_of(chain.begin(), chain.end(), [](auto* step) { return !step->size.empty(); }))
      fail("the stored field {0}_length would be wrong once {0} is cut; leave it out of `fields`",
           field.name);
    recipe.fields.push_back(std::move(field));
  }
  for (const auto& [name, value] : pad_values)
    recipe.fields[field_number(fields, name, "pad_value")].pad_value = value;
  for (const TransformGroup& group : groups) {
    for (const Transform& transform : group.transforms) {
      if (transform.is_geometric())
        recipe.steps.push_back(make_step(transform, group, fields, recipe));
    }
  }
  return recipe;
}

}  // namespace stoker::data

#include "data/transforms/recipe.h"

#include <algorithm>
#include <set>
#include <utility>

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

bool has_op(const Chain& chain, Op op) {
  return std::ranges::any_of(chain, [&](const Transform* step) { return step->op == op; });
}

bool suits(const Transform& transform, const FieldRecipe& field) {
  switch (field.way) {
    case Way::Picture: return transform.op != Op::ToMono && !transform.is_for_signals();
    case Way::Mask:
      return transform.is_geometric() || transform.op == Op::AsMask || transform.op == Op::ToFloat;
    case Way::Boxes:
      return field.kind == Kind::Array && (transform.is_geometric() || transform.op == Op::AsBoxes);
    case Way::Array:
      return is_crop_in_time(transform) || transform.op == Op::ToFloat ||
             transform.is_for_signals() ||
             (transform.op == Op::ToMono && field.kind == Kind::Audio);
    default: return false;
  }
}

Way choose_way(const FieldSummary& field, const Chain& chain) {
  if (!is_tensor(field.kind)) return Way::Strings;
  if (field.kind == Kind::Audio) return Way::Array;
  if (has_op(chain, Op::AsBoxes)) return Way::Boxes;
  if (has_op(chain, Op::AsMask)) return Way::Mask;
  const bool holds_pixels = field.types == std::vector{Type::UInt8} && field.smallest.rank >= 2;
  // A square crop of pixels, unless the user names an axis to crop along.
  const auto is_for_pictures = [&](const Transform* transform) {
    return transform->op != Op::ToFloat && !transform->is_for_signals() &&
           !transform->axes.contains(field.name) && !transform->hops.contains(field.name);
  };
  return field.kind == Kind::Image ||
                 (holds_pixels && std::any_of(chain.begin(), chain.end(), is_for_pictures))
             ? Way::Picture
             : Way::Array;
}

// What the part of a chain before `end` makes of a pixel's levels.
LevelMap levels_after(const Chain& chain, const Transform* end = nullptr) {
  std::array<double, 3> scales = {1, 1, 1};
  std::array<double, 3> shifts{};
  double factor = 1;
  bool is_float = false;
  for (const Transform* transform : chain) {
    if (transform == end) break;
    if (transform->op != Op::ToFloat && transform->op != Op::Normalize) continue;
    if (!std::exchange(is_float, true) || transform->op == Op::ToFloat)
      factor = transform->factor != 0 ? transform->factor : 1.0 / 255;
    for (int channel = 0; channel < 3 && transform->op == Op::Normalize; ++channel) {
      scales[channel] /= transform->deviation[channel];
      shifts[channel] =
          (shifts[channel] - transform->mean[channel]) / transform->deviation[channel];
    }
  }
  LevelMap levels{};
  for (int channel = 0; channel < 3; ++channel) {
    levels.scales[channel] = scales[channel] * factor;
    levels.shifts[channel] = shifts[channel];
  }
  return levels;
}

LevelMap from_here_to_output(const Chain& chain, const Transform& erasing) {
  const LevelMap before = levels_after(chain, &erasing);
  const Transform::Augmenting& settings = erasing.augmenting;
  const auto is_no_level = [](double fill) { return fill < 0 || fill > 255; };
  const bool is_float = std::any_of(
      chain.begin(), std::ranges::find(chain, &erasing),
      [](const Transform* step) { return step->op == Op::ToFloat || step->op == Op::Normalize; });
  if (!is_float && (settings.fills_with_noise || std::ranges::any_of(settings.fill, is_no_level)))
    fail("bytes cannot hold the value of RandomErasing; put it after ToFloat or Normalize");
  LevelMap map = levels_after(chain);
  for (int channel = 0; channel < 3; ++channel) {
    map.scales[channel] /= before.scales[channel];
    map.shifts[channel] -= before.shifts[channel] * map.scales[channel];
  }
  return map;
}

// Each kind of work has its place in a pass, and another order would give other values.
bool may_follow(const Transform& later, const Transform& earlier) {
  if (earlier.op == Op::Normalize) return !later.is_effect() || later.op == Op::GaussianBlur;
  if (earlier.op == Op::RandomErasing) return !later.is_effect() && !later.is_geometric();
  if (!earlier.is_for_signals() || earlier.op == Op::Resample) return true;
  return later.is_step() && later.op != Op::Resample && later.op != Op::MelSpectrogram;
}

void plan_values(const Chain& chain, FieldRecipe& field) {
  for (auto each = chain.begin(); each != chain.end(); ++each) {
    const Transform& transform = **each;
    if (!suits(transform, field))
      fail("{} does not suit the {} field {}{}", transform.name, name_of(field.kind), field.name,
           field.kind == Kind::Array ? "; image transforms need uint8 pixels, AsMask() or AsBoxes()"
                                     : "");
    for (const Transform* earlier : std::span(chain.begin(), each)) {
      if (!may_follow(transform, *earlier))
        fail("{} must come before {}", transform.name, earlier->name);
    }
    field.to_mono |= transform.op == Op::ToMono;
    field.is_signal |= transform.is_for_signals();
    field.is_spectrogram |= transform.op == Op::MelSpectrogram;
    field.boxes_have_sizes |= transform.boxes_have_sizes;
    field.to_float |= transform.op == Op::ToFloat || transform.op == Op::Normalize ||
                      transform.op == Op::AsBoxes || field.is_signal;
    if (transform.op == Op::ToFloat) field.factor = transform.factor;
    if (is_crop_in_time(transform) && field.kind == Kind::Audio)
      field.crop_axis = field.is_spectrogram ? -1 : 0;
  }
  field.levels = levels_after(chain);
}

unsigned find_varying_axes(const FieldSummary& summary, const FieldRecipe& field,
                           const Chain& chain) {
  unsigned axes = 0;
  for (int axis = 0; axis < summary.smallest.rank; ++axis)
    axes |= summary.smallest.sizes[axis] != summary.largest.sizes[axis] ? 1U << axis : 0;
  if (field.is_signal && summary.sample_rates.size() > 1) axes |= 1;
  if (field.way == Way::Boxes) return 1;
  if (field.is_spectrogram && field.kind == Kind::Audio) return axes & 1;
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
    if (field.kind == Kind::Audio) continue;
    field.crop_axis = crop.axes.contains(field.name) ? crop.axes.at(field.name) : -1;
    if (field.is_signal && field.crop_axis != -1)
      fail("time is the last axis of {}, so leave it out of axis=", field.name);
  }
}

Step make_step(const Transform& transform, const std::vector<Chain>& chains,
               const TransformGroup& group, Recipe& recipe) {
  Step step{transform};
  for (const std::string& name : group.fields) {
    const int field = index_by_name(recipe.fields, name);
    if (!has(chains[field], &transform) || recipe.fields[field].way == Way::Boxes) continue;
    step.fields.push_back(field);
    if (transform.op == Op::RandomErasing)
      step.to_output.push_back(from_here_to_output(chains[field], transform));
  }
  for (const auto* named : {&transform.hops, &transform.axes}) {
    for (const auto& entry : *named) {
      if (!has(group.fields, entry.first))
        fail("{} names {}, which it is not applied to", transform.name, entry.first);
    }
  }
  const auto is_array = [&](int field) { return recipe.fields[field].way == Way::Array; };
  if (transform.is_for_signals() || std::none_of(step.fields.begin(), step.fields.end(), is_array))
    return step;
  if (!std::all_of(step.fields.begin(), step.fields.end(), is_array))
    fail("{} cannot move a picture and an array together; give the array AsMask() or AsBoxes()",
         transform.name);
  for (const Step& earlier : recipe.steps) {
    for (const int field : step.fields) {
      if (!earlier.hops.empty() && has(earlier.fields, field))
        fail("field {} is cropped twice", recipe.fields[field].name);
    }
  }
  plan_crop_in_time(step, recipe.fields);
  return step;
}

// In a group with their picture, masks and boxes are moved but not coloured.
void tie_to_picture(const TransformGroup& group, std::vector<Chain>& chains, Recipe& recipe) {
  const auto number_of = [&](const std::string& name) {
    return index_by_name(recipe.fields, name);
  };
  const auto picture = std::ranges::find_if(group.fields, [&](const std::string& name) {
    return recipe.fields[number_of(name)].way == Way::Picture;
  });
  if (picture == group.fields.end()) return;
  for (const std::string& name : group.fields) {
    FieldRecipe& field = recipe.fields[number_of(name)];
    if (field.way != Way::Mask && field.way != Way::Boxes) continue;
    for (const Transform* transform : chains[number_of(*picture)]) {
      if (transform->is_policy())
        fail("{} shears and rotates {}, and {} cannot follow that", transform->name, *picture,
             name);
    }
    if (field.follows < 0) field.follows = number_of(*picture);
    for (const Transform& transform : group.transforms) {
      if (transform.is_effect() || transform.op == Op::RandomErasing ||
          transform.op == Op::Normalize || (transform.op == Op::ToFloat && field.way == Way::Boxes))
        std::erase(chains[number_of(name)], &transform);
    }
  }
}

void finish_field(const FieldSummary& summary, const Chain& chain, bool has_stored_length,
                  FieldRecipe& field) {
  plan_values(chain, field);
  field.varying_axes = find_varying_axes(summary, field, chain);
  field.gives_length = !has_stored_length;
  const auto changes_length = [](const Transform* step) {
    return !step->size.empty() || step->op == Op::Resample || step->op == Op::MelSpectrogram;
  };
  if (has_stored_length && field.way != Way::Boxes && std::ranges::any_of(chain, changes_length))
    fail("the stored field {0}_length would be wrong once {0} is cut; leave it out of `fields`",
         field.name);
  if (field.way == Way::Boxes && field.follows < 0)
    fail("boxes must be in a group with their picture, as in (\"image\", \"{}\"): [...]",
         field.name);
}

}  // namespace

Recipe make_recipe(const std::vector<FieldSummary>& fields,
                   const std::vector<TransformGroup>& groups,
                   const std::map<std::string, double>& pad_values, bool channels_last) {
  std::vector<Chain> chains(fields.size());
  for (const TransformGroup& group : groups) {
    for (const std::string& name : group.fields) {
      Chain& chain = chains[field_number(fields, name, "transforms")];
      for (const Transform& transform : group.transforms) chain.push_back(&transform);
    }
  }

  Recipe recipe;
  std::set<std::string_view> names;
  for (const FieldSummary& summary : fields) {
    const Chain& chain = chains[recipe.fields.size()];
    recipe.fields.push_back(
        {summary.name, summary.kind, choose_way(summary, chain), !chain.empty()});
    recipe.fields.back().channels_last = channels_last && recipe.fields.back().way == Way::Picture;
    names.insert(summary.name);
  }
  for (const TransformGroup& group : groups) tie_to_picture(group, chains, recipe);
  for (std::size_t number = 0; number < fields.size(); ++number)
    finish_field(fields[number], chains[number], names.contains(fields[number].name + "_length"),
                 recipe.fields[number]);
  const auto audio = std::ranges::find(fields, Kind::Audio, &FieldSummary::kind) - fields.begin();
  if (names.contains("sample_rate") && audio < std::ssize(fields) &&
      has_op(chains[audio], Op::Resample))
    recipe.fields[index_by_name(fields, "sample_rate")].is_rate_of = audio;
  for (const auto& [name, value] : pad_values)
    recipe.fields[field_number(fields, name, "pad_value")].pad_value = value;
  for (const TransformGroup& group : groups) {
    for (const Transform& transform : group.transforms) {
      if (!transform.is_step()) continue;
      if (Step step = make_step(transform, chains, group, recipe); !step.fields.empty())
        recipe.steps.push_back(std::move(step));
    }
  }
  return recipe;
}

}  // namespace stoker::data

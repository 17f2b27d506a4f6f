#include "data/transforms/sample_plan.h"

#include <algorithm>
#include <numeric>

#include "data/common/fail.h"

namespace stoker::data {
namespace {

void size_picture(const FieldRecipe& field, const Layout& layout, ValuePlan& plan) {
  const bool is_mask = field.way == FieldRecipe::Way::Mask;
  const auto size =
      picture_size(is_mask ? Layout{Kind::Image, layout.type, 0, layout.shape} : layout);
  if (!size || (is_mask && layout.shape.rank != 2))
    fail("field {} is {} {}, which is no {}", field.name, name_of(layout.type),
         to_text(layout.shape), is_mask ? "mask" : "picture");
  plan.geometry.reset(size->height, size->width);
  if (layout.kind == Kind::Image) plan.type = is_mask ? Type::Int64 : Type::UInt8;
}

void start_plan(const FieldRecipe& field, const Layout& layout, ValuePlan& plan) {
  plan.type = layout.type;
  plan.shape = layout.shape;
  plan.skipped_elements = 0;
  plan.sample_rate = layout.sample_rate;
  plan.is_time_first = field.kind == Kind::Audio;
  plan.patches.clear();
  plan.signal_steps.clear();
  if (field.way == FieldRecipe::Way::Boxes) {
    if (layout.shape.elements() > 0 &&
        (layout.shape.rank > 2 || layout.shape.sizes[std::max(layout.shape.rank - 1, 0)] != 4))
      fail("field {} has the shape {}, and boxes have (n, 4)", field.name, to_text(layout.shape));
    plan.shape = {2, {static_cast<std::uint32_t>(layout.shape.elements() / 4), 4}};
  }
  if (field.way == FieldRecipe::Way::Picture || field.way == FieldRecipe::Way::Mask)
    size_picture(field, layout, plan);
  if (field.to_mono) plan.shape = {1, {layout.shape.sizes[0]}};
  if (!field.to_float) return;
  if (layout.type == Type::Complex64 || layout.type == Type::Complex128)
    fail("field {} is complex, and cannot become float", field.name);
  // These hold audio or pixels as often as they hold counts.
  if (field.way == FieldRecipe::Way::Array && field.kind == Kind::Array && field.factor == 0 &&
      (layout.type == Type::Int16 || layout.type == Type::UInt8))
    fail("field {} is an array of {}; give ToFloat a scale, such as 1 or 1/{}", field.name,
         name_of(layout.type), layout.type == Type::Int16 ? 32768 : 255);
  plan.type = Type::Float32;
}

void move_pictures(const Recipe& recipe, const Step& step, const Random& random, ValuePlan* plans) {
  const int height = plans[step.fields[0]].geometry.height();
  const int width = plans[step.fields[0]].geometry.width();
  for (std::size_t member = 0; member < step.fields.size(); ++member) {
    const int field = step.fields[member];
    Geometry& geometry = plans[field].geometry;
    const std::string& name = recipe.fields[field].name;
    if (geometry.height() != height || geometry.width() != width)
      fail("{} is {}x{} and {} is {}x{}, so {} cannot move them together",
           recipe.fields[step.fields[0]].name, width, height, name, geometry.width(),
           geometry.height(), step.transform.name);
    if (step.transform.op != Transform::Op::RandomErasing) {
      about(name, [&] { geometry.apply(step.transform, random); });
    } else if (const auto patch =
                   draw_patch(step.transform, step.to_output[member], {height, width}, random)) {
      plans[field].patches.push_back(*patch);
    }
  }
}

void process_signals(const Recipe& recipe, const Step& step, const Random& random,
                     ValuePlan* plans) {
  for (const int field : step.fields) {
    ValuePlan& plan = plans[field];
    about(recipe.fields[field].name, [&] {
      plan_signal_step(step.transform, random, {plan.shape, plan.sample_rate, plan.is_time_first},
                       plan.signal_steps);
    });
    plan.is_time_first &= step.transform.op != Transform::Op::MelSpectrogram;
  }
}

// Each RandomApply has one draw for all that it holds.
bool passes_gates(const Transform& transform, const Random& random) {
  return std::ranges::all_of(transform.gates, [&](const auto& gate) {
    return random.stream(~0ULL - gate.first).between(0, 1) < gate.second;
  });
}

int time_axis(const FieldRecipe& field, const Shape& shape) {
  const int axis = field.crop_axis < 0 ? field.crop_axis + shape.rank : field.crop_axis;
  if (axis < 0 || axis >= shape.rank)
    fail("field {} has the shape {}, with no axis {} to crop", field.name, to_text(shape),
         field.crop_axis);
  return axis;
}

// Windows and centring give a spectrogram a few frames more or fewer than length / hop.
bool lengths_agree(std::int64_t leader, std::int64_t frames, std::int64_t hop) {
  constexpr std::int64_t kSpareFrames = 16;
  if (hop == 1) return std::abs(frames - leader) <= std::min<std::int64_t>(2, leader / 10);
  return std::abs(frames - leader / hop) <= kSpareFrames;
}

void crop_in_time(const Recipe& recipe, const Step& step, Random random, ValuePlan* plans) {
  const auto length_of = [&](int field) -> std::uint32_t& {
    return plans[field].shape.sizes[time_axis(recipe.fields[field], plans[field].shape)];
  };
  const std::int64_t leader = length_of(step.fields[0]);
  const std::int64_t size = step.transform.size[0];
  std::int64_t shortest = leader;
  std::int64_t stride = 1;
  for (std::size_t member = 0; member < step.fields.size(); ++member) {
    const std::int64_t frames = length_of(step.fields[member]);
    const std::int64_t hop = step.hops[member];
    if (!lengths_agree(leader, frames, hop))
      fail(
          "{0} has {1} elements and {2} has {3}, which do not line up at a hop of {4}; give {5} "
          "the "
          "right hop={{\"{2}\": ...}} or axis={{\"{2}\": ...}}",
          recipe.fields[step.fields[0]].name, leader, recipe.fields[step.fields[member]].name,
          frames, hop, step.transform.name);
    shortest = std::min(shortest, frames * hop);
    stride = std::lcm(stride, hop);
  }
  const std::int64_t last = std::max<std::int64_t>(0, shortest - size) / stride;
  const bool centred = step.transform.op == Transform::Op::CenterCrop;
  const std::int64_t start = stride * (centred ? last / 2 : random.below(last + 1));
  for (std::size_t member = 0; member < step.fields.size(); ++member) {
    const int field = step.fields[member];
    ValuePlan& plan = plans[field];
    plan.skipped_elements = start / step.hops[member];
    for (int axis = time_axis(recipe.fields[field], plan.shape) + 1; axis < plan.shape.rank; ++axis)
      plan.skipped_elements *= plan.shape.sizes[axis];
    length_of(field) = std::min<std::int64_t>(length_of(field), size / step.hops[member]);
    if (recipe.fields[field].is_signal)
      plan.signal_steps.push_back(
          {&step.transform, static_cast<std::size_t>(start / step.hops[member]), length_of(field)});
  }
}

}  // namespace

void plan_sample(const Recipe& recipe, const Layout* layouts, const Random& random,
                 ValuePlan* plans) {
  for (std::size_t field = 0; field < recipe.fields.size(); ++field)
    start_plan(recipe.fields[field], layouts[field], plans[field]);
  for (std::size_t number = 0; number < recipe.steps.size(); ++number) {
    const Step& step = recipe.steps[number];
    if (!passes_gates(step.transform, random)) continue;
    if (step.transform.is_for_signals()) {
      process_signals(recipe, step, random.stream(number), plans);
    } else if (step.hops.empty()) {
      move_pictures(recipe, step, random.stream(number), plans);
    } else {
      crop_in_time(recipe, step, random.stream(number), plans);
    }
  }
  for (std::size_t field = 0; field < recipe.fields.size(); ++field) {
    const FieldRecipe::Way way = recipe.fields[field].way;
    if (way == FieldRecipe::Way::Boxes)
      plans[field].geometry = plans[recipe.fields[field].follows].geometry;
    if (way != FieldRecipe::Way::Picture && way != FieldRecipe::Way::Mask) continue;
    ValuePlan& plan = plans[field];
    plan.shape = way == FieldRecipe::Way::Picture ? Shape{1, {3}} : Shape();
    plan.shape.append(plan.geometry.height());
    plan.shape.append(plan.geometry.width());
  }
}

}  // namespace stoker::data

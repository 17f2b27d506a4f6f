#include "data/kernels/kernels.h"
#include "data/transforms/boxes.h"
#include "data/transforms/sample_plan.h"

namespace stoker::data {
namespace {

float float_factor(const FieldRecipe& field, Type type) {
  if (field.factor != 0) return static_cast<float>(field.factor);
  if (!field.to_float || field.kind != Kind::Audio) return 1;
  return type == Type::Int16 ? 0x1p-15F : type == Type::Int32 ? 0x1p-31F : 1;
}

void write_picture(const FieldRecipe& field, const Value& value, const ValuePlan& plan,
                   const Shape& slot, char* out, Arena& arena) {
  const std::size_t width = slot.sizes[2];
  const Planes planes = field.channels_last ? Planes{out, 3 * width, 1, 3}
                                            : Planes{out, width, slot.sizes[1] * width};
  draw_picture(value, plan.geometry, field.to_float ? &field.levels : nullptr, planes, arena);
  for (const Patch& patch : plan.patches) erase(patch, field.to_float, planes);
}

Value moved_mask(const FieldRecipe& field, const Value& value, const ValuePlan& plan,
                 const Padding& padding, Arena& arena) {
  Value mask = field.kind == Kind::Image ? decode_mask(value, arena) : value;
  if (field.to_float) {
    const Layout layout{.type = plan.type, .shape = mask.layout.shape};
    char* floats = arena.take(layout.raw_bytes());
    copy_padded({mask.bytes.data(), mask.layout.type, layout.shape, layout.shape, 1,
                 float_factor(field, mask.layout.type)},
                layout.shape, plan.type, padding, {floats});
    mask = {layout, {floats, layout.raw_bytes()}};
  }
  return draw_mask(mask, plan.geometry, padding.element(), arena);
}

std::size_t channels_mixed(const FieldRecipe& field, const Layout& layout) {
  return field.to_mono && layout.shape.rank == 2 ? layout.shape.sizes[1] : 1;
}

std::span<float> as_floats(const FieldRecipe& field, const Value& value, Arena& arena) {
  const Layout& layout = value.layout;
  const std::size_t channels = std::max<std::size_t>(channels_mixed(field, layout), 1);
  const std::size_t count = layout.shape.elements() / channels;
  float* floats = take_floats(count, arena);
  convert_numbers(value.bytes.data(), layout.type, count, channels,
                  float_factor(field, layout.type), Type::Float32, reinterpret_cast<char*>(floats));
  return {floats, count};
}

const float* processed_signal(const FieldRecipe& field, const Value& value, const ValuePlan& plan,
                              Arena& arena) {
  const Shape& shape = value.layout.shape;
  const std::span<float> floats = as_floats(field, value, arena);
  const bool is_audio = field.kind == Kind::Audio;
  Signal signal{floats.data(), 1, shape.sizes[is_audio ? 0 : std::max(shape.rank - 1, 0)]};
  for (int axis = 1; axis < shape.rank && !field.to_mono; ++axis)
    signal.rows *= signal.bands = shape.sizes[is_audio ? axis : axis - 1];
  if (is_audio) signal.data = transposed(signal.data, signal.length, signal.rows, arena);
  signal = run_signal_steps(signal, plan.signal_steps, arena);
  return is_audio && !field.is_spectrogram
             ? transposed(signal.data, signal.rows, signal.length, arena)
             : signal.data;
}

}  // namespace

void write_value(const FieldRecipe& field, const Value& value, const ValuePlan& plan,
                 const Shape& slot, const Padding& padding, Destination out, Arena& arena) {
  const auto copy_finished = [&](const void* data) {
    copy_padded({static_cast<const char*>(data), plan.type, plan.shape, plan.shape}, slot,
                plan.type, padding, out);
  };
  if (field.way == FieldRecipe::Way::Picture) {
    if (plan.shape != slot) padding.fill(out.data, slot.elements());
    return write_picture(field, value, plan, slot, out.data, arena);
  }
  if (field.way == FieldRecipe::Way::Mask)
    return copy_finished(moved_mask(field, value, plan, padding, arena).bytes.data());
  if (field.way == FieldRecipe::Way::Boxes) {
    const std::span<float> boxes = as_floats(field, value, arena);
    move_boxes(boxes, field.boxes_have_sizes, plan.geometry);
    return copy_finished(boxes.data());
  }
  if (field.is_signal) return copy_finished(processed_signal(field, value, plan, arena));
  const Layout& layout = value.layout;
  const std::size_t channels = channels_mixed(field, layout);
  const char* start = value.bytes.data() + plan.skipped_elements * channels * size_of(layout.type);
  copy_padded(
      {start, layout.type, layout.shape, plan.shape, channels, float_factor(field, layout.type)},
      slot, plan.type, padding, out);
}

}  // namespace stoker::data

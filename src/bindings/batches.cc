#include "bindings/batches.h"

#include <array>

namespace stoker::bindings {
namespace {

// Keeps a buffer from being used again for as long as any array looks at it.
struct Memory {
  data::Buffer buffer;
  std::size_t size;

  static int offer(PyObject* self, Py_buffer* view, int flags) {
    const Memory& memory = *nb::inst_ptr<Memory>(self);
    return PyBuffer_FillInfo(view, self, memory.buffer.get(), memory.size, 0, flags);
  }
};

nb::object make_tensor(const data::Buffer& buffer, data::Type type, const data::Shape& shape,
                       std::optional<std::size_t> batch_size, nb::handle wrap, Lenders& lenders) {
  nb::list sizes;
  if (batch_size) sizes.append(*batch_size);
  for (int axis = 0; axis < shape.rank; ++axis) sizes.append(shape.sizes[axis]);
  const std::size_t bytes = batch_size.value_or(1) * shape.elements() * size_of(type);
  const auto lender = lenders.extract(buffer.get());
  const std::string_view name = name_of(type);
  return wrap(lender ? lender.mapped() : nb::cast(Memory{buffer, bytes}),
              nb::str(name.data(), name.size()), sizes);
}

nb::list make_strings(const data::BatchField& field, data::Kind kind) {
  nb::list strings;
  std::size_t start = 0;
  for (const std::size_t end : field.string_ends) {
    const std::string_view bytes = std::string_view(field.strings).substr(start, end - start);
    strings.append(kind == data::Kind::Text ? to_text(bytes)
                                            : nb::object(nb::bytes(bytes.data(), bytes.size())));
    start = end;
  }
  return strings;
}

}  // namespace

nb::dict batch_to_python(const data::Recipe& recipe, const data::Batch& batch, nb::handle wrap,
                         Lenders& lenders) {
  nb::dict values;
  for (std::size_t number = 0; number < batch.fields.size(); ++number) {
    const data::FieldRecipe& named = recipe.fields[number];
    const data::BatchField& field = batch.fields[number];
    values[to_text(named.name)] =
        is_tensor(named.kind)
            ? make_tensor(field.data, field.type, field.shape, batch.size, wrap, lenders)
            : nb::object(make_strings(field, named.kind));
    if (!field.lengths) continue;
    data::Shape axes;
    if (field.length_axes > 1) axes.append(field.length_axes);
    values[to_text(named.name + "_length")] =
        make_tensor(field.lengths, data::Type::Int64, axes, batch.size, wrap, lenders);
  }
  return values;
}

nb::dict sample_to_python(const data::Recipe& recipe, const data::Batch& batch, nb::handle wrap) {
  nb::dict values;
  Lenders none;
  for (std::size_t number = 0; number < batch.fields.size(); ++number) {
    const data::FieldRecipe& named = recipe.fields[number];
    const data::BatchField& field = batch.fields[number];
    values[to_text(named.name)] =
        is_tensor(named.kind)
            ? make_tensor(field.data, field.type, field.shape, std::nullopt, wrap, none)
            : nb::object(make_strings(field, named.kind)[0]);
  }
  return values;
}

void bind_batches(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots = {
      {{Py_bf_getbuffer, reinterpret_cast<void*>(Memory::offer)}, {0, nullptr}}};
  const nb::class_<Memory> type(module, "Memory", nb::type_slots(slots.data()));
}

}  // namespace stoker::bindings

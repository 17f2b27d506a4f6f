#include "data/transforms/padded_copy.h"

#include <algorithm>
#include <cmath>
#include <eigen3/Eigen/Core>

#include "data/common/bytes.h"
#include "data/common/fail.h"
#include "data/kernels/kernels.h"
#include "data/transforms/slot_writer.h"

namespace stoker::data {
namespace {

bool integer_fits(double value, Type type) {
  const bool is_signed = type >= Type::Int8 && type <= Type::Int64;
  const int bits = type == Type::Bool ? 1 : 8 * size_of(type) - (is_signed ? 1 : 0);
  const double limit = std::ldexp(1, bits);
  return value == std::floor(value) && value < limit && value >= (is_signed ? -limit : 0);
}

class PaddedCopier {
 public:
  PaddedCopier(const ArrayPart& in, const Shape& slot, Type type, const Padding& padding,
               SlotWriter& out)
      : in_(in), slot_(slot), type_(type), padding_(padding), out_(out), last_(slot.rank - 1) {
    std::size_t in_elements = 1;
    std::size_t out_elements = 1;
    for (int axis = last_; axis >= 0; --axis) {
      in_strides_[axis] = in_elements * in.channels * size_of(in.type);
      out_strides_[axis] = out_elements;
      in_elements *= in.whole.sizes[axis];
      out_elements *= slot.sizes[axis];
    }
    // Axes that are neither cut nor padded make one run.
    while (last_ > 0 && in.part.sizes[last_] == slot.sizes[last_] &&
           in.part.sizes[last_] == in.whole.sizes[last_])
      --last_;
  }

  void copy_run(const char* in, std::size_t count) const {
    const std::size_t in_width = in_.channels * size_of(in_.type);
    if (in_.type == type_ && in_.channels == 1 && in_.factor == 1)
      return out_.copy(in, count * in_width);
    out_.write(count, size_of(type_), [&](char* out, std::size_t first, std::size_t piece) {
      convert_numbers(in + first * in_width, in_.type, piece, in_.channels, in_.factor, type_, out);
    });
  }

  void copy_axis(int axis, const char* in) const {
    const std::size_t count = in_.part.sizes[axis];
    if (axis == last_) {
      copy_run(in, count * out_strides_[axis]);
    } else {
      for (std::size_t index = 0; index < count; ++index)
        copy_axis(axis + 1, in + index * in_strides_[axis]);
    }
    if (count == slot_.sizes[axis]) return;
    out_.write((slot_.sizes[axis] - count) * out_strides_[axis], size_of(type_),
               [&](char* out, std::size_t, std::size_t piece) { padding_.fill(out, piece); });
  }

 private:
  const ArrayPart& in_;
  const Shape& slot_;
  Type type_;
  const Padding& padding_;
  SlotWriter& out_;
  int last_;
  std::array<std::size_t, kMostAxes> in_strides_;
  std::array<std::size_t, kMostAxes> out_strides_;
};

}  // namespace

Padding::Padding(double value, Type type) : width_(size_of(type)), is_zero_(value == 0) {
  const auto set = [&](auto number) { std::memcpy(element_.data(), &number, sizeof number); };
  switch (type) {
    case Type::Float16: set(Eigen::half(value)); break;
    case Type::BFloat16: set(Eigen::bfloat16(value)); break;
    case Type::Float32:
    case Type::Complex64: set(static_cast<float>(value)); break;
    case Type::Float64:
    case Type::Complex128: set(value); break;
    default:
      if (!integer_fits(value, type)) fail("{} cannot hold the pad value {}", name_of(type), value);
      set(value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                    : static_cast<std::uint64_t>(value));
  }
}

void Padding::fill(char* out, std::size_t count) const {
  const std::size_t size = count * width_;
  if (is_zero_ || size == 0) {
    std::memset(out, 0, size);
    return;
  }
  std::memcpy(out, element_.data(), width_);
  for (std::size_t done = width_; done < size; done *= 2)
    std::memcpy(out + done, out, std::min(done, size - done));
}

void copy_padded(const ArrayPart& in, const Shape& slot, Type type, const Padding& padding,
                 Destination out) {
  SlotWriter writer(out.data, out.passes_cache);
  const PaddedCopier copier(in, slot, type, padding, writer);
  if (slot.rank == 0) return copier.copy_run(in.data, 1);
  copier.copy_axis(0, in.data);
}

}  // namespace stoker::data

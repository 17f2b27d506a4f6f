#pragma once

#include <array>
#include <cstddef>

#include "data/formats/value.h"

namespace stoker::data {

// One element of a given type.
class Padding {
 public:
  Padding() = default;
  // Throws if the type cannot hold the value.
  Padding(double value, Type type);

  const char* element() const { return element_.data(); }
  void fill(char* out, std::size_t count) const;

 private:
  std::array<char, 16> element_{};
  std::size_t width_ = 1;
  bool is_zero_ = true;
};

// A part of an array, and how its numbers change on the way into a batch.
struct ArrayPart {
  const char* data;  // Its first element.
  Type type;
  const Shape& whole;
  const Shape& part;
  std::size_t channels = 1;  // That are mixed into each element.
  float factor = 1;
};

struct Destination {
  char* data;
  bool passes_cache = false;  // See SlotWriter.
};

// Fills all of a slot of shape `slot`, which has the rank of the part and is no smaller.
void copy_padded(const ArrayPart& in, const Shape& slot, Type type, const Padding& padding,
                 Destination out);

}  // namespace stoker::data

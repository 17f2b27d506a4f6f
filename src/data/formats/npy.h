#pragma once

#include <string_view>

#include "base/error.h"
#include "data/common/bytes.h"
#include "data/formats/value.h"

namespace stoker::data {

// Reading it would mean unpickling it.
class ObjectArray : public Error {
 public:
  ObjectArray() : Error("holds Python objects, which Stoker never unpickles") {}
};

struct NpyHeader {
  std::string_view description;  // "<f4", or the text of a structured type's list.
  bool fortran_order = false;
  bool has_objects = false;
  Shape shape;
  std::string_view data;
};

NpyHeader read_npy_header(std::string_view file);

// A single string becomes text. The value points into `file` where it can, else into `arena`.
Value read_npy(std::string_view file, Arena& arena);

}  // namespace stoker::data

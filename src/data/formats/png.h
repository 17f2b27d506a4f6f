#pragma once

#include "data/formats/image.h"

namespace stoker::data {

Shape png_shape(std::string_view file);
Pixels decode_png(const Value& image, Arena& arena);
Value decode_png_levels(const Value& image, Arena& arena);

}  // namespace stoker::data

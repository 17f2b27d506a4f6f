#pragma once

#include "data/formats/image.h"

namespace stoker::data {

Shape jpeg_shape(std::string_view file);

// Does as little as it can for what lies outside `box`.
Pixels decode_jpeg(const Value& image, const Box& box, Arena& arena);

}  // namespace stoker::data

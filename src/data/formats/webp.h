#pragma once

#include "data/formats/image.h"

namespace stoker::data {

Shape webp_shape(std::string_view file);
Pixels decode_webp(const Value& image, Arena& arena);

}  // namespace stoker::data

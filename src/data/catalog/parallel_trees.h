#pragma once

#include <string_view>

#include "data/catalog/catalog.h"

namespace stoker::data {

// Whether a folder or a middle suffix of this name holds a part of each sample, as `masks` does.
bool names_a_part(std::string_view name);

// Throws if folders side by side, such as images and masks, hold parts of the same samples. They
// would pass for classes, or for more samples.
void refuse_parallel_trees(const Catalog& catalog);

}  // namespace stoker::data

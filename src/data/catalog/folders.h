#pragma once

#include "data/catalog/catalog.h"

namespace stoker::data {

// Files that share a key are one sample. Samples are in the order that ImageFolder gives them.
Catalog read_folders(const std::vector<std::string>& sources);

}  // namespace stoker::data

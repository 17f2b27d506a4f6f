#pragma once

#include "data/catalog/catalog.h"

namespace stoker::data {

// A CSV, TSV or JSON Lines file with a sample in each row. `root` may be empty.
Catalog read_manifest(const std::string& path, const std::string& root);

}  // namespace stoker::data

#pragma once

#include "data/catalog/catalog.h"

namespace stoker::data {

// One sample for each image of a file of COCO annotations, in the file's order. Nothing if the text
// is no such file. The images are looked for in `folders`, and where COCO itself keeps them.
std::optional<Catalog> read_coco(const std::string& path, std::string_view text,
                                 const std::vector<std::string>& folders);

}  // namespace stoker::data

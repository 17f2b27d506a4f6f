#pragma once

#include <span>

#include "data/catalog/catalog.h"

namespace stoker::data {

// Fills in the catalog's segments from columns such as start and end, or offset and duration.
// `lines` are those of its samples in the manifest. Throws if their unit cannot be told.
void find_segments(std::span<const std::uint32_t> lines, Catalog& catalog);

}  // namespace stoker::data

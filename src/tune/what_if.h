#pragma once

#include <string>
#include <vector>

#include "diagnose/diagnose.h"

namespace stoker::tune {

// Reads questions such as "loader.num_workers=8,cores=16", and measures any storage=PATH.
forecast::WhatIf parse_what_if(const std::vector<std::string>& questions);

// Times reads that pass the page cache: of the folder's own files or, if it has none, of a
// nameless one that leaves no trace. It takes about a second.
forecast::StorageSpeed measure_storage(const std::string& folder);

}  // namespace stoker::tune

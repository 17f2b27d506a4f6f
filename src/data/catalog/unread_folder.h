#pragma once

#include <string>

#include "data/catalog/catalog.h"

namespace stoker::data {

// What a folder holds in place of samples, and what to do about it; empty if that is not known.
std::string describe_unread_files(const std::string& folder, const Catalog& unread);

}  // namespace stoker::data

#pragma once

#include <string>
#include <vector>

#include "data/pack/description.h"

namespace stoker::data {

// Reads every byte of a pack. Returns the first fault of each damaged shard.
std::vector<std::string> verify_pack(const std::string& path, const Description& description,
                                     bool shows_progress);

}  // namespace stoker::data

#pragma once

#include <cstdint>
#include <string_view>

namespace stoker::data {

// XXH3, 64 bits.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace stoker::data

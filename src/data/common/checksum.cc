#include "data/common/checksum.h"

#ifdef STOKER_XXH_DISPATCH
#include <xxh_x86dispatch.h>  // Picks the widest vector instructions at run time.
#else
#include <xxhash.h>
#endif

namespace stoker::data {

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  return seed == 0 ? XXH3_64bits(bytes.data(), bytes.size())
                   : XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace stoker::data

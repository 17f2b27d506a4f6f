#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.h"

// libsndfile loses a few kB of libvorbis's state when it refuses a damaged Ogg header, and gives
// no handle through which to free them.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libvorbis\n"; }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const target = std::getenv("STOKER_FUZZ_TARGET");
  stoker::fuzz::run(target == nullptr ? "" : target, {reinterpret_cast<const char*>(data), size});
  return 0;
}

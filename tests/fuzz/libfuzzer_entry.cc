#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const target = std::getenv("STOKER_FUZZ_TARGET");
  stoker::fuzz::run(target == nullptr ? "" : target, {reinterpret_cast<const char*>(data), size});
  return 0;
}

#include "fuzz/targets.h"

#include <unistd.h>

#include "base/error.h"
#include "support/scratch.h"

namespace stoker::fuzz {

std::string as_file(const std::string& name, std::string_view bytes) {
  static const testing::Scratch scratch;
  unlink(scratch.path(name).c_str());
  return scratch.write(name, bytes);
}

void touch(std::string_view bytes) {
  static volatile std::size_t sink = 0;
  sink = sink + std::string(bytes).find('\1');
}

bool run(const std::string& target, std::string_view input) {
  const auto& family = data_targets().contains(target) ? data_targets() : evidence_targets();
  try {
    family.at(target)(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace stoker::fuzz

#pragma once

#include <optional>

namespace stoker::launch {

// Redraws the screen until `q` or Ctrl-C. Without a terminal, prints one view as plain text.
void top(std::optional<int> pid);

}  // namespace stoker::launch

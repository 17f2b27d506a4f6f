#pragma once

#include <optional>
#include <string>

namespace stoker::launch {

// The other half of python/stoker/watching.py: records this process's parent, which loads the hook
// itself. It prints the hook's folder and the run's, a line each, and reports when its standard
// input gives a byte or ends.
void watch_parent(const std::optional<std::string>& out);

}  // namespace stoker::launch

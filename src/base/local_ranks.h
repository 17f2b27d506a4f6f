#pragma once

#include <optional>

namespace stoker {

// How many ranks share this node, if this process's launcher states it.
std::optional<int> stated_local_ranks();

}  // namespace stoker

#pragma once

#include <string>

namespace stoker::tune {

// Gives this process and its children mounts of their own. Every file system is read-only there,
// and most folders are covered by an overlay in memory, which takes the writes and vanishes with
// the last process. Only `kept` is really written to. Throws Error if the kernel does not allow it.
void enter_overlay(const std::string& kept);

}  // namespace stoker::tune

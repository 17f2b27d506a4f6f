#pragma once

#include "tune/sandbox/confinement.h"

namespace stoker::tune {

// In a new mount namespace: makes every file system read-only, and covers most folders with an
// overlay in memory, which takes the writes and vanishes with the last process. Only `kept` is
// really written to. Throws Error if the kernel does not allow it.
void enter_overlay(const Confinement& confinement, bool rootless, const std::string& kept);

}  // namespace stoker::tune

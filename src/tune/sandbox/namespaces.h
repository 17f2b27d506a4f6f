#pragma once

#include <string>

#include "base/file.h"

namespace stoker::tune {

// Gives this process mounts of its own, and the namespaces of the CLONE_NEW flags in `others`.
// Returns whether that took a user namespace. Throws Error if the kernel does not allow it.
bool enter_namespaces(int others);

bool mount_at(const std::string& path, const char* type, unsigned long flags,
              const std::string& options);

// A copy of what is mounted at and below `path`, to be attached elsewhere.
Fd clone_mounts(const std::string& path);
bool attach_mounts(const Fd& tree, const std::string& path);

bool set_read_only(const char* path, bool read_only, bool with_mounts_below);

}  // namespace stoker::tune

#pragma once

#include <optional>
#include <string>

namespace stoker::probe {

struct Mount {
  std::string point;
  std::string type;
  std::string source;
};

// By name alone, so that a hung file system cannot hold this up. `path` is absolute and resolved.
std::optional<Mount> mount_of(std::string_view mountinfo, std::string_view path);

// The file that a thread is blocked on, or empty if that cannot be told.
std::string file_awaited_by(int pid, int thread);

}  // namespace stoker::probe

#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <string>

#include "tune/sandbox/call.h"

namespace stoker::tune {

// Where a path leads, as the calling thread sees the file system.
struct Place {
  std::string path;                  // Absolute, and without links.
  mode_t type = 0;                   // S_IFREG or the like; 0 if nothing is there.
  bool is_in_other_process = false;  // It goes through the /proc folder of one outside the trial.

  bool exists() const { return type != 0; }
};

enum class LastLink { Follow, Keep };

// A relative `path` starts at the thread's descriptor `folder`.
Place find_place(const Call& call, int folder, const std::string& path, LastLink last_link);

bool lies_in(std::string_view path, std::string_view folder);

// Without links. Empty if there is nothing at `path`, or `path` is null.
std::string real_path(const char* path);

}  // namespace stoker::tune

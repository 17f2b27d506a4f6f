#pragma once

#include <cstdint>
#include <string>

#include "base/clock.h"

namespace stoker::data {

// What the file system tells of a file without reading it. All zeros if the file is missing.
struct FileStamp {
  // These survive a faithful copy, but a writer can put them back.
  struct Copied {
    std::int64_t size = 0;
    std::int64_t modified_s = 0;
    std::int64_t modified_ns = 0;

    bool operator==(const Copied&) const = default;
  } copied;
  // No writer can put these back, but a new link or mode changes them too.
  Nanos status_changed = 0;
  std::uint64_t inode = 0;

  bool operator==(const FileStamp&) const = default;
};

FileStamp stamp_of(const std::string& path);

// Two writes in one tick of the file system's clock leave the same stamp. Call this between
// stamping files and reading them: then any write after the reading changes a stamp.
void wait_for_next_tick(Nanos latest_status_change);

}  // namespace stoker::data

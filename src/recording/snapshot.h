#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace stoker::recording {

// An SQLite file and its rollback journal, as they were at one moment.
struct Snapshot {
  std::vector<char> database;
  std::string journal;  // Not empty if the writer was in a transaction, or died in one.
};

// Only reads, and relies on no lock. Throws Error if the file cannot be read, or never holds still.
Snapshot take_snapshot(const std::string& path);

// Takes the lock that SQLite's readers take, until the file is closed. False if the file system has
// no locks.
bool ask_for_shared_lock(const Fd& file);

}  // namespace stoker::recording

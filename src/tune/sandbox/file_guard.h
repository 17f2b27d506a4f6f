#pragma once

#include "tune/sandbox/confinement.h"
#include "tune/sandbox/own_files.h"
#include "tune/sandbox/refusals.h"

namespace stoker::tune {

// Guards what the overlay and Landlock must leave open, or cannot see: FIFOs, /proc, /dev and,
// under Landlock, /dev/shm and the modes, owners and times of files.
class FileGuard {
 public:
  FileGuard(const Confinement& confinement, OwnFiles& own, RefusalLog& refusals);

  Rules rules();

 private:
  // Which of a call's arguments name a file; -1 for none.
  struct Naming {
    int folder;
    int path;
  };

  static Place named(const Call& call, Naming naming, LastLink last_link = LastLink::Keep);
  bool is_guarded_memory(const Place& place) const;
  bool is_ipc_object(const Place& place, int flags) const;

  Rules opening_rules();
  Rules naming_rules();
  Rules attribute_rules();
  Answer judge_open(const Call& call, Naming naming, int flags);
  Answer judge_fifo(const Call& call, const Place& place, int flags);
  Answer judge_change(const Place& place) const;
  Answer judge_creation(const Place& place, mode_t type = 0);
  Answer judge_removal(const Place& place);
  Answer judge_new_name(const Place& from, const Place& to);
  Answer judge_attributes(const Call& call, Naming naming) const;

  const Confinement& confinement_;
  OwnFiles& own_;
  RefusalLog& refusals_;
  std::string shared_memory_;
};

}  // namespace stoker::tune

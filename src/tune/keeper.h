#pragma once

#include <functional>

#include "base/file.h"

namespace stoker::tune {

// Runs a supervised job below a process that leaves none of its descendants behind, even if
// Stoker itself is killed.
class Keeper {
 public:
  // `supervise` runs in a grandchild, with no terminal and with its output going to `log`.
  Keeper(const std::function<int()>& supervise, const std::string& log);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() { stop(); }

  bool is_running();
  // Kills the job, giving it no chance to save or requeue itself, and lets the recorder finish.
  void stop();

 private:
  int pid_ = 0;
  Fd lifeline_;
};

}  // namespace stoker::tune

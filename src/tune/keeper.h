#pragma once

#include <functional>

#include "base/file.h"
#include "tune/sandbox/confinement.h"

namespace stoker::tune {

// Runs a supervised job below a process that leaves none of its descendants behind, even if
// Stoker itself is killed.
class Keeper {
 public:
  // `supervise` runs in a grandchild, confined, with no terminal, and with `kept` as its own
  // folder.
  Keeper(const Confinement& confinement, const std::string& kept,
         const std::function<int()>& supervise);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() { stop(); }

  // The file that takes its output.
  const std::string& log() const { return log_; }
  bool is_running();
  // Kills the job, giving it no chance to save or requeue itself, and lets the recorder finish.
  void stop();

 private:
  std::string log_;
  int pid_ = 0;
  Fd lifeline_;
};

}  // namespace stoker::tune

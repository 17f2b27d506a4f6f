#pragma once

#include <thread>

#include "tune/sandbox/file_guard.h"
#include "tune/sandbox/ipc_guard.h"
#include "tune/sandbox/socket_guard.h"

namespace stoker::tune {

// Answers, from outside, those system calls of a trial that could reach beyond it. That needs no
// privilege. It stops a job that goes about its work, not one that is written to break out: a
// second thread could change a call's arguments after they were judged.
//
// Make it in the trial's subreaper, fork, and call `submit` in the child and `serve` in the parent.
class Gatekeeper {
 public:
  Gatekeeper(const Confinement& confinement, const std::string& kept);
  Gatekeeper(const Gatekeeper&) = delete;
  Gatekeeper& operator=(const Gatekeeper&) = delete;
  // Removes what the trial has left in shared places, so let it end first.
  ~Gatekeeper();

  // For good. Throws Error if the kernel does not allow it.
  void submit();
  // In a thread, so that the trial can be ended even while a file system hangs.
  void serve();

 private:
  void answer_calls(const Fd& listener);
  Answer judge(const seccomp_notif& request, const Fd& listener) const;

  const Confinement& confinement_;
  RefusalLog refusals_;
  OwnFiles own_files_;
  FileGuard files_;
  SocketGuard sockets_;
  IpcGuard ipc_;
  Rules rules_;
  Fd outer_end_;
  Fd inner_end_;
  Pipe stop_ = make_pipe();
  std::thread server_;
};

}  // namespace stoker::tune

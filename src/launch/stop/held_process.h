#pragma once

#include <optional>
#include <set>

namespace stoker::launch::stop {

// Learns how a process ends, though it is another's child, and keeps that from its parent until
// this is destroyed. So a shell does not go on to its next command, and a launcher does not kill
// the ranks that are still saving.
//
// The process is traced: the kernel then tells the tracer of its end first, and its parent runs on
// to serve its pipes and sockets. Where tracing is forbidden, the parent is suspended instead.
class HeldProcess {
 public:
  // `parent` is 0 if it is known to leave the process unreaped.
  HeldProcess(int pid, int parent, bool may_suspend_parent);
  HeldProcess(const HeldProcess&) = delete;
  HeldProcess& operator=(const HeldProcess&) = delete;
  ~HeldProcess() { release(); }

  // Call often: a traced process waits here for each of its signals. It has had its SIGTERM, so
  // one that any of `other_ranks` passes on to it is dropped.
  void attend(const std::set<int>& other_ranks);
  void release();

  bool has_ended() const { return has_ended_; }
  // As `waitpid` gives it. Nothing if its parent took it first.
  std::optional<int> wait_status() const { return wait_status_; }

 private:
  void pass_signals_on(const std::set<int>& other_ranks) const;

  int pid_;
  int suspended_parent_ = 0;
  bool is_traced_ = false;
  bool has_ended_ = false;
  std::optional<int> wait_status_;
};

}  // namespace stoker::launch::stop

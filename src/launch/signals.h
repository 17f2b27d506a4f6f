#pragma once

#include <csignal>
#include <optional>

#include "base/clock.h"
#include "base/file.h"

namespace stoker::launch {

// Blocks signals so that the supervisor can take them one by one, and remembers how things stood
// so that the job can start as it would have without Stoker.
class BlockedSignals {
 public:
  BlockedSignals();

  // Nothing if `timeout` passes first.
  std::optional<siginfo_t> wait(Nanos timeout) const;

  // Call in the job, between fork and exec.
  void restore() const;

 private:
  sigset_t blocked_{};
  sigset_t original_mask_{};
  struct sigaction original_child_action_ {};
};

// The job shares the supervisor's process group, so a signal from the terminal, `killpg` or a
// scheduler reaches it directly, and forwarding that would deliver it twice. A signal does not say
// whether it was sent to a group, so an idle process in the group bears witness.
class SignalWitness {
 public:
  SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  int pid() const { return pid_; }
  bool also_received(int signal) const;

 private:
  int pid_ = 0;
  Fd socket_;
};

// Lets `signal` take its default effect on this process.
void raise_unblocked(int signal);

}  // namespace stoker::launch

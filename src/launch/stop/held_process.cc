#include "launch/stop/held_process.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "probe/procfs.h"

namespace stoker::launch::stop {
namespace {

std::optional<siginfo_t> change_in(int pid, int kinds) {
  siginfo_t change{};
  if (waitid(P_PID, pid, &change, kinds | WNOHANG) != 0 || change.si_pid == 0) return std::nullopt;
  return change;
}

}  // namespace

HeldProcess::HeldProcess(int pid, int parent, bool may_suspend_parent) : pid_(pid) {
  if (parent == 0) return;
  is_traced_ = ptrace(PTRACE_SEIZE, pid, nullptr, nullptr) == 0;
  if (!is_traced_ && may_suspend_parent && kill(parent, SIGSTOP) == 0) suspended_parent_ = parent;
}

void HeldProcess::attend(const std::set<int>& other_ranks) {
  if (has_ended_) return;
  if (is_traced_) {
    pass_signals_on(other_ranks);
    const std::optional<siginfo_t> end = change_in(pid_, WEXITED | WNOWAIT);
    if (!end || end->si_code == CLD_TRAPPED) return;
    has_ended_ = true;
    wait_status_ =
        end->si_code == CLD_EXITED ? W_EXITCODE(end->si_status, 0) : W_EXITCODE(0, end->si_status);
    return;
  }
  const std::optional<probe::Stat> stat = probe::read_stat("", pid_);
  has_ended_ = !stat || stat->has_ended();
  if (stat && has_ended_) wait_status_ = stat->wait_status;
}

void HeldProcess::pass_signals_on(const std::set<int>& other_ranks) const {
  while (const std::optional<siginfo_t> stop = change_in(pid_, WSTOPPED)) {
    long signal = stop->si_status & 0xFF;
    if (stop->si_status >> 8 == PTRACE_EVENT_STOP) {
      // It has been suspended, as by Ctrl-Z, or (SIGTRAP) has been told to go on.
      ptrace(signal == SIGTRAP ? PTRACE_CONT : PTRACE_LISTEN, pid_, nullptr, nullptr);
      continue;
    }
    // Lightning's first rank signals the others, and its handler must run once in each.
    siginfo_t sent{};
    if (signal == SIGTERM && ptrace(PTRACE_GETSIGINFO, pid_, nullptr, &sent) == 0 &&
        sent.si_pid != pid_ && other_ranks.contains(sent.si_pid))
      signal = 0;
    ptrace(PTRACE_CONT, pid_, nullptr, signal);
  }
}

void HeldProcess::release() {
  if (std::exchange(is_traced_, false)) change_in(pid_, WEXITED);
  if (suspended_parent_ != 0) kill(std::exchange(suspended_parent_, 0), SIGCONT);
}

}  // namespace stoker::launch::stop

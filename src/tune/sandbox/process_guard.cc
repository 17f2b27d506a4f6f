#include "tune/sandbox/process_guard.h"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "probe/procfs.h"

namespace stoker::tune {
namespace {

Answer judge_process(int pid) {
  if (is_in_trial(pid)) return Answer::proceed();
  return Answer::fail(probe::read_stat("", pid) ? EPERM : ESRCH);
}

// A group lies within one session, and a trial shares no session with the outside.
Answer judge_group(int group) {
  const std::vector<int> pids = probe::descendants_of("", getpid());
  if (std::any_of(pids.begin(), pids.end(), [&](int pid) { return getpgid(pid) == group; }))
    return Answer::proceed();
  return Answer::fail(ESRCH);
}

Answer judge_kill(const Call& call) {
  const int target = call.integer(0);
  if (target == 0) return Answer::proceed();
  if (target == -1) return Answer::fail(EPERM);
  return target > 0 ? judge_process(target) : judge_group(-target);
}

Answer judge_first_argument(const Call& call) { return judge_process(call.integer(0)); }

Answer judge_pidfd(const Call& call) {
  const std::string about =
      read_file(call.in_proc(fmt::format("fdinfo/{}", call.integer(0)))).value_or("");
  const model::Reading pid = probe::keyed_value(about, "Pid");
  return pid ? judge_process(static_cast<int>(*pid)) : Answer::fail(ESRCH);
}

Answer judge_ptrace(const Call& call) {
  const bool attaches = call.integer(0) == PTRACE_ATTACH || call.integer(0) == PTRACE_SEIZE;
  return attaches ? judge_process(call.integer(1)) : Answer::proceed();
}

}  // namespace

bool is_in_trial(int pid) {
  while (pid > 1) {
    pid = probe::read_stat("", pid).value_or(probe::Stat{}).parent;
    if (pid == getpid()) return true;
  }
  return false;
}

Rules process_rules() {
  // Signal 0 only asks whether the process is there.
  return {{__NR_kill, judge_kill, {.argument = 1}},
          {__NR_tkill, judge_first_argument, {.argument = 1}},
          {__NR_tgkill, judge_first_argument, {.argument = 2}},
          {__NR_rt_sigqueueinfo, judge_first_argument},
          {__NR_rt_tgsigqueueinfo, judge_first_argument},
          {__NR_pidfd_send_signal, judge_pidfd, {.argument = 1}},
          {__NR_process_vm_writev, judge_first_argument},
          {__NR_ptrace, judge_ptrace}};
}

}  // namespace stoker::tune

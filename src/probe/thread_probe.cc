#include "probe/thread_probe.h"

#include <array>

#include "base/statistics.h"
#include "base/text.h"

namespace stoker::probe {

using model::ThreadState;

namespace {

ThreadState state_of_sleep_in(std::string_view function) {
  if (contains(function, "futex")) return ThreadState::WaitingForLock;
  // These file systems sleep interruptibly, where a local disk would show state D.
  for (const std::string_view storage :
       {"request_wait_answer", "fuse_", "nfs_", "rpc_wait", "ptlrpc_", "p9_client", "cifs_"}) {
    if (contains(function, storage)) return ThreadState::WaitingForDisk;
  }
  return ThreadState::Asleep;
}

// Waits that the kernel never shows as state D.
bool is_always_interruptible(std::string_view function) {
  for (const std::string_view wait : {"nanosleep", "futex_wait", "futex_do_wait",
                                      "poll_schedule_timeout", "ep_poll", "pipe_read"}) {
    if (contains(function, wait)) return true;
  }
  return false;
}

}  // namespace

ThreadProbe::ThreadProbe(const std::string& root, int pid, int thread)
    : folder_(process_folder(root, pid) + "/task/" + std::to_string(thread)),
      stat_(open_for_reading(folder_ + "/stat")),
      schedstat_(open_for_reading(folder_ + "/schedstat")),
      wchan_(open_for_reading(folder_ + "/wchan")) {}

bool ThreadProbe::may_have_moved() {
  std::array<char, 96> buffer;
  const std::optional<Schedstat> current = parse_schedstat(reread(schedstat_, buffer));
  if (current && last_schedstat_) {
    if (is_in_known_sleep_ && current == last_schedstat_) return false;
    unassigned_run_ns_ += current->run_ns - last_schedstat_->run_ns;
    unassigned_wait_ns_ += current->wait_ns - last_schedstat_->wait_ns;
  }
  last_schedstat_ = current;
  return true;
}

std::optional<ThreadState> ThreadProbe::state(model::StackId stack) {
  std::array<char, 96> name_buffer;
  // The name of a wait is the cheaper read, and mostly says it all.
  const auto last = last_sleep_at_.find(stack);
  if (last != last_sleep_at_.end() && last->second.is_told_by_name) {
    const std::string_view function = reread(wchan_, name_buffer);
    if (is_always_interruptible(function)) return sleeping_state(stack, function);
    last->second.is_told_by_name = false;
  }
  std::array<char, 128> buffer;  // The state follows the pid and a name of at most 64 bytes.
  const std::string_view stat = reread(stat_, buffer);
  const std::size_t name_end = stat.rfind(')');
  is_in_known_sleep_ = false;
  if (name_end == std::string_view::npos || name_end + 2 >= stat.size()) return std::nullopt;
  switch (stat[name_end + 2]) {
    case 'R': return runnable_state();
    case 'D': return ThreadState::WaitingForDisk;
    case 'T':
    case 't': return ThreadState::Stopped;
    case 'Z':
    case 'X': return std::nullopt;
    default: return sleeping_state(stack, reread(wchan_, name_buffer));
  }
}

// The kernel shows one letter for running and for waiting to run. Samples are dealt between the
// two in the proportion of the thread's run time and run-queue time. A long wait is paid off over
// the samples that follow it, since a quota holds the sampler back together with the job.
ThreadState ThreadProbe::runnable_state() {
  constexpr int kRemembered = 32;
  const double waited = std::exchange(unassigned_wait_ns_, 0);
  const double wanted = waited + std::exchange(unassigned_run_ns_, 0);
  runnable_samples_ = std::min(runnable_samples_ + 1, kRemembered);
  mean_wanted_ns_ += (wanted - mean_wanted_ns_) / runnable_samples_;
  wait_credit_ = std::min<double>(wait_credit_ + ratio(waited, mean_wanted_ns_), kRemembered);
  if (wait_credit_ <= 0.5) return ThreadState::Running;
  wait_credit_ -= 1;
  return ThreadState::WaitingForCpu;
}

// Since Linux 6.12, a thread that falls asleep on a busy core stays on the run queue for some
// milliseconds, and its wait has no name until it leaves. Some kernels never give one.
ThreadState ThreadProbe::sleeping_state(model::StackId stack, std::string_view function) {
  constexpr int kMostLooksForName = 16;
  constexpr std::size_t kMostStacks = 256;
  if (function.empty() || function == "0") {
    is_in_known_sleep_ = unnamed_in_a_row_ == kMostLooksForName;
    if (!is_in_known_sleep_) ++unnamed_in_a_row_;
    const auto last = last_sleep_at_.find(stack);
    return last == last_sleep_at_.end() ? ThreadState::Asleep : last->second.state;
  }
  is_in_known_sleep_ = true;
  unnamed_in_a_row_ = 0;
  if (last_sleep_at_.size() == kMostStacks) last_sleep_at_.clear();
  const Sleep sleep{state_of_sleep_in(function), is_always_interruptible(function)};
  last_sleep_at_[stack] = sleep;
  return sleep.state;
}

}  // namespace stoker::probe

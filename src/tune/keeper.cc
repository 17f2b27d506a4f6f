#include "tune/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/clock.h"
#include "base/error.h"
#include "launch/child.h"
#include "probe/procfs.h"
#include "tune/sandbox.h"
#include "tune/sandbox/gatekeeper.h"

namespace stoker::tune {
namespace {

constexpr int kKeeperPollMs = 10;
constexpr Nanos kPatienceForRecorder = 20 * kSecond;
constexpr Nanos kPatienceForKilled = 60 * kSecond;

// The supervisor and its helpers, as against a `stoker` that the job itself has started.
bool is_watcher(int pid, int supervisor) {
  const probe::Stat stat = probe::read_stat("", pid).value_or(probe::Stat{});
  return pid == supervisor || (stat.parent == supervisor &&
                               (stat.name.starts_with("stoker-") || stat.name == "signal-witness"));
}

// Returns whether `child` was among them.
bool reap_all(int child) {
  bool found = false;
  for (int pid = 0; (pid = waitpid(-1, nullptr, WNOHANG)) > 0;) found |= pid == child;
  return found;
}

int keep(const Confinement& confinement, const std::string& kept,
         const std::function<int()>& supervise, int lifeline) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::optional<Gatekeeper> gatekeeper;
  if (confinement.has_gatekeeper) gatekeeper.emplace(confinement, kept);
  const int supervisor = launch::start_child("stoker-trial", [&] {
    close(lifeline);
    // A script's `kill 0` must not reach the keeper.
    setsid();
    enter_sandbox(confinement, kept);
    if (gatekeeper) gatekeeper->submit();
    return supervise();
  });
  if (gatekeeper) gatekeeper->serve();
  pollfd order{lifeline, POLLIN, 0};
  bool has_ended = false;
  while (!has_ended && poll(&order, 1, kKeeperPollMs) <= 0) has_ended = reap_all(supervisor);

  const Nanos start = now();
  for (std::vector<int> pids; !(pids = probe::descendants_of("", getpid())).empty() &&
                              now() < start + kPatienceForKilled;) {
    const bool spares_watchers = !has_ended && now() < start + kPatienceForRecorder;
    for (const int pid : pids) {
      if (!spares_watchers || !is_watcher(pid, supervisor)) kill(pid, SIGKILL);
    }
    sleep_for(kKeeperPollMs * kMillisecond);
    has_ended |= reap_all(supervisor);
  }
  return 0;
}

}  // namespace

Keeper::Keeper(const Confinement& confinement, const std::string& kept,
               const std::function<int()>& supervise)
    : log_(kept + "/output") {
  Pipe lifeline = make_pipe();
  const Fd output(open(log_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600));
  if (!output) throw system_error(log_);
  pid_ = launch::start_child("stoker-keeper", [&] {
    setsid();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_DFL);
    // An inherited descriptor would be a way round the sandbox.
    launch::close_descriptors_except({lifeline.read.get(), output.get()});
    dup2(output.get(), STDOUT_FILENO);
    dup2(output.get(), STDERR_FILENO);
    // The job must find standard input open.
    fcntl(STDIN_FILENO, F_SETFD, 0);
    return keep(confinement, kept, supervise, lifeline.read.get());
  });
  lifeline_ = std::move(lifeline.write);
}

bool Keeper::is_running() {
  if (pid_ != 0 && waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = 0;
  return pid_ != 0;
}

void Keeper::stop() {
  lifeline_.close();
  while (pid_ != 0 && waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
}

}  // namespace stoker::tune

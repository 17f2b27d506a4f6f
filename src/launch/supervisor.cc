#include "launch/supervisor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <set>

#include "base/error.h"
#include "launch/child.h"
#include "launch/job.h"
#include "launch/recorder.h"
#include "launch/reporter.h"
#include "probe/procfs.h"
#include "launch/placement/controls.h"
#include "base/secrets.h"

namespace stoker::launch {
namespace {

constexpr Nanos kIdleWait = 3600 * kSecond;
constexpr Nanos kStopPoll = 20 * kMillisecond;
// A job may save a checkpoint when told to end, and must not be killed in the middle of it.
constexpr Nanos kStopGrace = 120 * kSecond;
constexpr Nanos kReportPatience = 120 * kSecond;

bool asks_to_end(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

model::Run describe_start(const RunOptions& options) {
  std::array<char, 4096> folder{};
  return {.host = host_name(),
          .command = mask_secrets(options.command),
          .folder = getcwd(folder.data(), folder.size()) != nullptr ? folder.data() : "",
          .start = now(),
          .start_unix = now(CLOCK_REALTIME),
          .hang_after = options.hang_after_s ? std::optional(from_seconds(*options.hang_after_s))
                                             : std::nullopt};
}

// Stoker's own files must not take the place of a standard stream that the job was to find closed.
void hold_closed_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) redirect_to_null(fd);
  }
}

int exit_like(const model::Ending& ending) {
  if (ending.stopped_by_stoker) return 0;
  if (!ending.signal) return ending.exit_code.value_or(1);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(*ending.signal, SIG_DFL);
  raise_unblocked(*ending.signal);
  return 128 + *ending.signal;
}

// The options that depend on where the run's files go.
RunOptions with_folder(RunOptions options, const RunFolder& folder) {
  const std::string base = folder.path.starts_with('/') ? "" : describe_start({}).folder + "/";
  const std::string evidence = base + folder.path + "/" + kEvidenceFolder;
  options.hook_options["evidence"] = evidence;
  options.hook_options["trace_steps"] = std::to_string(options.trace_steps);
  if (options.keeps_nccl_logs) {
    make_folders(evidence);
    options.environment.merge(nccl_debug_variables(evidence));
  }
  return options;
}

class Supervisor {
 public:
  Supervisor(const RunOptions& options, const RunFolder& folder, const HookFolder& hook,
             const BlockedSignals& signals)
      : options_(options),
        folder_(folder),
        hook_(hook),
        signals_(signals),
        recording_(recording_path(folder)),
        recorder_(describe_start(options), recording_, hook) {
    witness_.emplace();
  }

  int run() {
    const StartedJob job =
        start_job(options_.command, options_.environment, hook_.path(), signals_);
    if (job.exec_errno != 0) {
      clear_away();
      return complain_of_command(options_.command.front(), job.exec_errno);
    }
    job_ = job.pid;
    recorder_.job_started(job_);
    // If the job closes these, whoever is at the other end should see it.
    redirect_to_null(STDIN_FILENO);
    redirect_to_null(STDOUT_FILENO);
    without_harm([&] { start_timers(); });
    while (ending_.time == 0) wait_for_event(kIdleWait);
    without_harm([&] { conclude(); });
    return exit_like(ending_);
  }

 private:
  // Once the job has started, nothing may stop the supervisor from returning its status.
  static void without_harm(const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      say(error.what());
    }
  }

  void clear_away() {
    recorder_.abandon();
    hook_.remove();
    unlink(recording_.c_str());
    if (folder_.created) rmdir(folder_.path.c_str());
  }

  int start_timer(double seconds, bool prints) {
    return start_child("stoker-timer", [&] {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      close_descriptors_except({STDERR_FILENO});
      wait_for_steady_state(recording_, seconds);
      if (prints) report_so_far(folder_);
      return 0;
    });
  }

  void start_timers() {
    if (options_.report_after_s && folder_.leads) {
      report_timer_ = start_timer(*options_.report_after_s, true);
    }
    if (options_.stop_after_s) stop_timer_ = start_timer(*options_.stop_after_s, false);
  }

  void look_for_hang() {
    if (hang_reporter_ != 0 || hang_reported_ || !folder_.leads || ending_.interrupted ||
        ending_.stopped_by_stoker)
      return;
    hang_reporter_ = start_child("stoker-report", [&] {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      close_descriptors_except({STDERR_FILENO});
      return report_hang(folder_) ? 0 : 1;
    });
  }

  void wait_for_event(Nanos timeout) {
    const std::optional<siginfo_t> signal = signals_.wait(timeout);
    if (signal && signal->si_signo == kSilenceSignal && signal->si_pid == recorder_.pid()) {
      without_harm([&] { look_for_hang(); });
    } else if (signal && signal->si_signo != SIGCHLD && signal->si_pid != getpid()) {
      pass_on(*signal);
    }
    int status = 0;
    for (int pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) reaped(pid, status);
  }

  void pass_on(const siginfo_t& signal) {
    const int number = signal.si_signo;
    ending_.interrupted |= asks_to_end(number);
    const bool reached_job = witness_->also_received(number) && getpgid(job_) == getpgrp();
    if (!reached_job && ending_.time == 0) kill(job_, number);
    if (number == SIGTSTP) raise_unblocked(SIGTSTP);
  }

  void reaped(int pid, int status) {
    if (pid == job_) {
      ending_.time = now();
      if (WIFEXITED(status)) ending_.exit_code = WEXITSTATUS(status);
      if (WIFSIGNALED(status)) ending_.signal = WTERMSIG(status);
    } else if (pid == recorder_.pid()) {
      recorder_.exited(status);
      if (stop_timer_ != 0) say("the recorder has stopped, so --stop-after will not end the job");
      cancel_timers();
    } else if (pid == hang_reporter_) {
      hang_reporter_ = 0;
      hang_reported_ = status == 0;
      // It would never reach its steady state.
      if (hang_reported_ && stop_timer_ != 0 && ending_.time == 0) stop_job();
    } else if (pid == report_timer_) {
      report_timer_ = 0;
    } else if (pid == stop_timer_) {
      stop_timer_ = 0;
      if (status == 0 && ending_.time == 0) stop_job();
    }
  }

  void cancel_timers() {
    for (int* timer : {&report_timer_, &stop_timer_, &hang_reporter_}) {
      if (*timer == 0) continue;
      kill(*timer, SIGKILL);
      wait_for_child(std::exchange(*timer, 0), kSecond);
    }
  }

  std::vector<int> job_processes() const {
    std::vector<int> pids = probe::descendants_of("", getpid());
    std::erase_if(pids, [&](int pid) { return pid == recorder_.pid() || pid == witness_->pid(); });
    return pids;
  }

  // Each process is told once, and only after its parent has gone, unless that parent is a
  // shell: a trainer or launcher ends its own children, and complains if they die first.
  void stop_job() {
    cancel_timers();
    ending_.stopped_by_stoker = true;
    std::set<int> told;
    const Nanos deadline = now() + kStopGrace;
    for (std::vector<int> pids; !(pids = job_processes()).empty() && now() < deadline + kSecond;) {
      for (const int pid : pids) {
        if (now() > deadline) {
          kill(pid, SIGKILL);
        } else if (!is_managed_by_parent(pid) && told.insert(pid).second) {
          kill(pid, SIGTERM);
        }
      }
      wait_for_event(kStopPoll);
    }
  }

  static bool is_managed_by_parent(int pid) {
    const int parent = probe::read_stat("", pid).value_or(probe::Stat{}).parent;
    return parent != getpid() &&
           !probe::read_stat("", parent).value_or(probe::Stat{}).name.ends_with("sh");
  }

  void conclude() {
    cancel_timers();
    witness_.reset();
    const std::optional<std::string> problem = recorder_.finish(ending_);
    hook_.remove();
    if (!folder_.leads) return;
    const int reporter = start_child("stoker-report", [&] {
      report_at_end(folder_, recording_, ending_, problem);
      return 0;
    });
    if (WIFSIGNALED(wait_for_child(reporter, kReportPatience))) {
      say("the diagnosis failed; the recording is in " + folder_.path);
    }
  }

  const RunOptions& options_;
  const RunFolder& folder_;
  const HookFolder& hook_;
  const BlockedSignals& signals_;
  std::string recording_;
  Recorder recorder_;
  std::optional<SignalWitness> witness_;
  int job_ = 0;
  int report_timer_ = 0;
  int stop_timer_ = 0;
  int hang_reporter_ = 0;
  bool hang_reported_ = false;
  model::Ending ending_;
};

}  // namespace

int run(RunOptions options) {
  hold_closed_streams();
  // A mistake in --out stops the run. Anything else costs the diagnosis, never the job.
  std::optional<RunFolder> folder;
  if (options.out) folder = requested_run_folder(*options.out, options.command);
  const BlockedSignals signals;
  std::optional<HookFolder> hook;
  std::optional<Supervisor> supervisor;
  try {
    if (!folder) folder = default_run_folder();
    options = with_folder(options, *folder);
 hook.emplace(options.hook_options);
    supervisor.emplace(options, *folder, *hook, signals);
  } catch (const Error& error) {
    if (hook) hook->remove();
    say(fmt::format("{}; running the job unwatched (--out chooses another folder)", error.what()));
    signals.restore();
 for (const auto& [name, value] : options.environment) setenv(name.c_str(), value.c_str(), 1);
 return become_job(options.command);
  }
  // Orphans stay below this process, where the recorder finds them and may read them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  return supervisor->run();
}

}  // namespace stoker::launch

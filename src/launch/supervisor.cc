#include "launch/supervisor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/error.h"
#include "base/secrets.h"
#include "launch/child.h"
#include "launch/job.h"
#include "launch/keep_hook.h"
#include "launch/recorder.h"
#include "launch/reporter.h"
#include "launch/stopping.h"

namespace stoker::launch {
namespace {

constexpr Nanos kIdleWait = 3600 * kSecond;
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
  if (!ending.signal) return ending.exit_code.value_or(1);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(*ending.signal, SIG_DFL);
  raise_unblocked(*ending.signal);
  return 128 + *ending.signal;
}

class Supervisor {
 public:
  // Without a folder nothing is recorded, and the hook only applies the settings.
  Supervisor(RunOptions options, const std::optional<RunFolder>& folder, const HookFolder& hook,
             const BlockedSignals& signals)
      : options_(std::move(options)),
        folder_(folder.value_or(RunFolder())),
        hook_(hook),
        signals_(signals),
        recording_(recording_path(folder_)) {
    if (folder) recorder_.emplace(describe_start(options_), recording_, hook, getpid());
    witness_.emplace();
  }

  int run() {
    const StartedJob job = start_job(options_.command, options_.environment, hook_, signals_);
    if (job.exec_errno != 0) {
      clear_away();
      return complain_of_command(options_.command.front(), job.exec_errno);
    }
    job_ = job.pid;
    if (recorder_) recorder_->job_started(job_);
    // If the job closes these, whoever is at the other end should see it.
    redirect_to_null(STDIN_FILENO);
    redirect_to_null(STDOUT_FILENO);
    if (recorder_) without_harm([&] { start_timers(); });
    while (ending_.time == 0) wait_for_event();
    without_harm([&] { conclude(); });
    if (!stop_) return exit_like(ending_);
    if (stop_->status != 0) say("the job did not stop cleanly: " + stop_->problem);
    return stop_->status;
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
    if (recorder_) {
      recorder_->abandon();
      unlink(recording_.c_str());
      abandon(folder_);
    }
    hook_.remove();
  }

  // Its exit status is 0 if `work` says that its time has come.
  static int start_timer(const char* name, const std::function<bool()>& work) {
    return start_child(name, [&] {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      close_descriptors_except({STDERR_FILENO});
      return work() ? 0 : 1;
    });
  }

  void start_timers() {
    const auto start = [](const std::function<void()>& wait) {
      return start_timer("stoker-timer", [&] { return wait(), true; });
    };
    if (options_.report_after_s && folder_.leads) {
      report_timer_ = start([&] {
        wait_for_steady_state(recording_, options_.report_after_s.value_or(0));
        report_so_far(folder_);
      });
    }
    if (!options_.stop_after_s) return;
    stop_timer_ =
        start([&] { wait_for_steady_state(recording_, options_.stop_after_s.value_or(0)); });
    if (!folder_.place.empty()) stop_listener_ = start([&] { wait_for_stop_elsewhere(folder_); });
  }

  void look_for_hang() {
    if (hang_reporter_ != 0 || hang_reported_ || !folder_.leads || ending_.interrupted ||
        ending_.stopped_by_stoker)
      return;
    hang_reporter_ = start_timer("stoker-report", [&] { return report_hang(folder_); });
  }

  bool is_recorder(int pid) const { return recorder_ && pid == recorder_->pid(); }

  void wait_for_event() {
    const std::optional<siginfo_t> signal = signals_.wait(kIdleWait);
    if (signal && signal->si_signo == kSilenceSignal && is_recorder(signal->si_pid)) {
      without_harm([&] { look_for_hang(); });
    } else if (signal && signal->si_signo != SIGCHLD && signal->si_pid != getpid()) {
      pass_on(*signal);
    }
    int status = 0;
    // The stopper reads how the job's processes ended, which reaping them would erase.
    for (int pid = 0; (pid = waitpid(stopping_ ? stopping_->pid() : -1, &status, WNOHANG)) > 0;)
      without_harm([&] { reaped(pid, status); });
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
    } else if (is_recorder(pid)) {
      if (recorder_) recorder_->exited(status);
      if (stop_timer_ != 0) say("the recorder has stopped, so --stop-after will not end the job");
      cancel_timers();
    } else if (pid == hang_reporter_) {
      hang_reporter_ = 0;
      hang_reported_ = status == 0;
      // It would never reach its steady state.
      if (hang_reported_ && stop_timer_ != 0 && ending_.time == 0) stop_job();
    } else if (pid == report_timer_) {
      report_timer_ = 0;
    } else if (pid == stop_timer_ || pid == stop_listener_) {
      (pid == stop_timer_ ? stop_timer_ : stop_listener_) = 0;
      if (status == 0 && ending_.time == 0) stop_job();
    } else if (stopping_ && pid == stopping_->pid()) {
      stop_ = stopping_->outcome(status);
      stopping_.reset();
      // If the stopper itself failed, the job is still running.
      if (ending_.time == 0) kill(job_, SIGTERM);
    }
  }

  void cancel_timers() {
    for (int* timer : {&report_timer_, &stop_timer_, &stop_listener_, &hang_reporter_}) {
      if (*timer == 0) continue;
      kill(*timer, SIGKILL);
      wait_for_child(std::exchange(*timer, 0), kSecond);
    }
  }

  void stop_job() {
    cancel_timers();
    const std::set<int> stokers = {recorder_ ? recorder_->pid() : 0, witness_->pid()};
    stopping_.emplace(folder_, hook_, stokers, from_seconds(options_.stop_grace_s));
    ending_.stopped_by_stoker = true;
  }

  void judge_stop(stop::Outcome& outcome) {
    if (hang_reported_) outcome = {stop::kTimedOut, "it was ended because it hung"};
    // The report must show the failure, whatever a pipe or a launcher made of its status.
    if (outcome.status != 0 && outcome.status != stop::kTimedOut)
      ending_ = {.time = ending_.time, .exit_code = outcome.status};
  }

  void conclude() {
    cancel_timers();
    witness_.reset();
    if (stop_) judge_stop(*stop_);
    if (!recorder_) return hook_.remove();
    const std::optional<std::string> problem = recorder_->finish(ending_);
    hook_.remove();
    leave(folder_);
    if (!folder_.leads) return;
    const int reporter = start_child("stoker-report", [&] {
      report_at_end(folder_, recording_, ending_, problem);
      return 0;
    });
    if (WIFSIGNALED(wait_for_child(reporter, kReportPatience))) {
      say("the diagnosis failed; the recording is in " + folder_.path);
    }
  }

  const RunOptions options_;
  const RunFolder folder_;
  const HookFolder& hook_;
  const BlockedSignals& signals_;
  std::string recording_;
  std::optional<Recorder> recorder_;
  std::optional<SignalWitness> witness_;
  int job_ = 0;
  int report_timer_ = 0;
  int stop_timer_ = 0;
  int stop_listener_ = 0;
  int hang_reporter_ = 0;
  bool hang_reported_ = false;
  std::optional<Stopping> stopping_;
  std::optional<stop::Outcome> stop_;
  model::Ending ending_;
};

void say_unwatched(const RunOptions& options, const Error& error) {
  say(fmt::format("{}; running the job unwatched{}{} (--out chooses another folder)", error.what(),
                  options.hook_options.empty() ? "" : ", with its settings applied",
                  options.stop_after_s ? ", so --stop-after will not end it" : ""));
}

}  // namespace

int run(RunOptions options) {
  hold_closed_streams();
  const bool changes_job = !options.hook_options.empty();
  if (changes_job) options.hook_options["changes_job"] = "1";
  const bool may_lose_hook = may_overwrite_python_path(options.command);
  const BlockedSignals signals;
  std::optional<RunFolder> folder;
  std::optional<HookFolder> hook;
  std::optional<Supervisor> supervisor;
  // A mistake in --out stops the run. Anything else costs the diagnosis, never the job.
  try {
    folder = options.out ? requested_run_folder(*options.out, options.command)
                         : default_run_folder(options.command);
    RunOptions placed = with_folder(options, *folder);
    hook.emplace(placed.hook_options, may_lose_hook);
    supervisor.emplace(std::move(placed), folder, *hook, signals);
  } catch (const WrongFolder&) {
    throw;
  } catch (const Error& error) {
    if (hook) hook->remove();
    if (folder) abandon(*folder);
    // If this fails too, the job is not run: without its settings it would be another job.
    if (changes_job) hook.emplace(options.hook_options, may_lose_hook);
    say_unwatched(options, error);
    if (!changes_job) {
      signals.restore();
      for (const auto& [name, value] : options.environment) setenv(name.c_str(), value.c_str(), 1);
      return become_job(options.command);
    }
    supervisor.emplace(options, std::nullopt, *hook, signals);
  }
  // Orphans stay below this process, where the recorder finds them and may read them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  return supervisor->run();
}

}  // namespace stoker::launch

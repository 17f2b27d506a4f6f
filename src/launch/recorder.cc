#include "launch/recorder.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/statistics.h"
#include "launch/child.h"
#include "launch/job_watcher.h"
#include "recording/writer.h"

namespace stoker::launch {
namespace {

constexpr Nanos kMeanTick = 10 * kMillisecond;
// Waking costs as much as several samples, so many workers get fewer ticks and more in each.
constexpr int kMostWorkersPerTick = 8;
constexpr Nanos kTickWithManyWorkers = 13 * kMillisecond;
constexpr Nanos kTickPerFurtherWorker = 1750 * kMicrosecond;
constexpr Nanos kDrainEvery = 50 * kMillisecond;
constexpr Nanos kFlushEvery = kSecond;
constexpr Nanos kFirstSurveyEvery = 20 * kMillisecond;
constexpr Nanos kSurveyEvery = kSecond;
constexpr Nanos kShortestSuspectSilence = 15 * kSecond;
constexpr Nanos kSuspectGaps = 10;
constexpr Nanos kBudgetEvery = 5 * kSecond;
constexpr Nanos kLongestStartUp = 30 * kSecond;
constexpr double kCpuBudget = 0.035;  // Of one core.
constexpr int kMostSlowedBy = 8;
constexpr Nanos kPatienceAtEnd = 15 * kSecond;
constexpr int kLockPatienceAtEndMs = 10'000;
constexpr std::uint64_t kMostBytesLeftFree = 256 << 20;

// The job's checkpoints matter more than its recording.
void check_free_space(const std::string& path) {
  struct statvfs space {};
  if (statvfs(path.c_str(), &space) != 0 || space.f_blocks == 0) return;
  const std::uint64_t reserve =
      std::min<std::uint64_t>(kMostBytesLeftFree, space.f_blocks * space.f_frsize / 50);
  if (space.f_bavail * space.f_frsize < reserve) throw Error(path + ": the disk is nearly full");
}

template <typename Message>
std::optional<Message> receive(const Fd& pipe) {
  Message message;
  if (read(pipe.get(), &message, sizeof message) != sizeof message) return std::nullopt;
  return message;
}

template <typename Message>
void send(const Fd& pipe, const Message& message) {
  write_all(pipe.get(), {reinterpret_cast<const char*>(&message), sizeof message});
}

class RecordingLoop {
 public:
  RecordingLoop(model::Run& run, const std::string& path, const HookFolder& hook, int root,
                int supervisor, Fd orders)
      : run_(run),
        path_(path),
        writer_(path),
        watcher_(run, root, hook.path()),
        orders_(std::move(orders)),
        new_rings_(inotify_init1(IN_NONBLOCK)),
        supervisor_(supervisor) {
    if (inotify_add_watch(new_rings_.get(), hook.rings_path().c_str(), IN_MOVED_TO) < 0) {
      new_rings_.close();
    }
    if (!wake_on(orders_)) throw system_error("cannot wait for the job");
    if (!wake_on(new_rings_)) new_rings_.close();
  }

  void run_until_job_ends() {
    flush();
    const std::optional<int> job = receive<int>(orders_);
    // Ticks come at random, so that they cannot fall in step with the training loop.
    std::minstd_rand random(getpid());
    std::uniform_real_distribution<double> jitter(0.5, 1.5);
    for (Nanos next = now(); job && !run_.ending;
         next = std::max(next, now()) + static_cast<Nanos>(jitter(random) * mean_tick())) {
      wait_until(next);
      workers_sampled_ = watcher_.sample(kMostWorkersPerTick);
      if (drain_.is_due()) drain();
      if (survey_.is_due()) {
        survey_.set_interval(survey_interval() * slowed_by_);
        watcher_.find_processes();
        watcher_.read_usage();
      }
      if (flush_.is_due()) {
        flush();
        tell_of_silence();
        if (budget_.is_due()) keep_to_budget();
        if (!orders_ && probe::read_stat("", *job).value_or(probe::Stat{.state = 'Z'}).state == 'Z')
          break;
      }
    }
    watcher_.finish();
    flush(kLockPatienceAtEndMs);
  }

 private:
  Nanos mean_tick() const {
    const int further = std::min(workers_sampled_, kMostWorkersPerTick) - kManyWorkers;
    return (further < 0 ? kMeanTick : kTickWithManyWorkers + further * kTickPerFurtherWorker) *
           slowed_by_;
  }

  // Often at first, when processes come and go, and again as training begins, which may be brief.
  Nanos survey_interval() {
    if (watcher_.progress().empty()) untrained_until_ = now();
    const Nanos age =
        watcher_.progress().empty() ? now() - run_.start : kSecond + now() - untrained_until_;
    return std::clamp(std::min(age, now() - run_.start) / 8, kFirstSurveyEvery, kSurveyEvery);
  }

  // A job's first seconds and its imports, when every process and stack is new, are not typical.
  void keep_to_budget() {
    const Nanos cpu = now(CLOCK_THREAD_CPUTIME_ID);
    const double share = ratio(cpu - std::exchange(cpu_at_last_budget_, cpu), kBudgetEvery);
    const bool was_training = std::exchange(is_training_, !watcher_.progress().empty());
    if (now() - run_.start < (was_training ? 2 * kBudgetEvery : kLongestStartUp)) return;
    if (share > kCpuBudget) slowed_by_ = std::min(slowed_by_ * 2, kMostSlowedBy);
    if (share < kCpuBudget / 3) slowed_by_ = std::max(slowed_by_ / 2, 1);
    if (slowed_by_ > run_.counter("sampling_slowed_by"))
      run_.counters["sampling_slowed_by"] = slowed_by_;
  }

  // The supervisor has the recording examined for a hang, at once and then ever more rarely.
  void tell_of_silence() {
    Progress latest{run_.start, 0};
    for (const auto& [pid, progress] : watcher_.progress())
      latest = {std::max(latest.last, progress.last),
                std::max(latest.usual_gap, progress.usual_gap)};
    const Nanos silence = now() - latest.last;
    if (silence < silence_told_) silence_told_ = 0;
    const Nanos suspect = run_.hang_after.value_or(
        std::max(kShortestSuspectSilence, kSuspectGaps * latest.usual_gap));
    if (silence < std::max(suspect, silence_told_ * 3 / 2) || getppid() != supervisor_) return;
    silence_told_ = silence;
    kill(supervisor_, kSilenceSignal);
  }

  void drain() {
    if (!new_rings_) watcher_.open_new_rings();
    watcher_.drain_rings();
  }

  // Not poll, which would join and leave each source's queue at every tick.
  bool wake_on(const Fd& source) {
    epoll_event event{EPOLLIN, {.fd = source.get()}};
    return epoll_ctl(waker_.get(), EPOLL_CTL_ADD, source.get(), &event) == 0;
  }

  void stop_listening_to(Fd& source) {
    epoll_ctl(waker_.get(), EPOLL_CTL_DEL, source.get(), nullptr);
    source.close();
  }

  void wait_until(Nanos time) {
    while (!run_.ending) {
      epoll_event event{};
      const int timeout_ms = std::max<Nanos>(time - now() + kMillisecond / 2, 0) / kMillisecond;
      if (epoll_wait(waker_.get(), &event, 1, timeout_ms) <= 0) return;
      if (event.data.fd == orders_.get()) {
        run_.ending = receive<model::Ending>(orders_);
        stop_listening_to(orders_);
      } else {
        std::array<char, 4096> discarded;
        if (read(new_rings_.get(), discarded.data(), discarded.size()) < 0)
          stop_listening_to(new_rings_);
        watcher_.open_new_rings();
        watcher_.drain_rings();
      }
    }
  }

  void flush(int patience_ms = 0) {
    check_free_space(path_);
    watcher_.host().add_gpus(gpus_, gpus_.take_readings());
    std::int64_t samples = 0;
    for (const model::Process& process : run_.processes) samples += std::ssize(process.samples);
    run_.counters["stack_samples"] = samples_saved_ + samples;
    run_.counters["recorder_cpu_ns"] = now(CLOCK_PROCESS_CPUTIME_ID);
    run_.last_seen = now();
    if (writer_.flush(run_, patience_ms)) samples_saved_ += samples;
  }

  model::Run& run_;
  std::string path_;
  recording::Writer writer_;
  JobWatcher watcher_;
  Fd orders_;
  Fd new_rings_;
  Fd waker_{epoll_create1(EPOLL_CLOEXEC)};
  int supervisor_;
  probe::GpuWatcher gpus_;
  Every drain_{kDrainEvery};
  Every survey_{kFirstSurveyEvery};
  Every flush_{kFlushEvery};
  Every budget_{kBudgetEvery};
  Nanos cpu_at_last_budget_ = 0;
  bool is_training_ = false;
  int workers_sampled_ = 0;
  int slowed_by_ = 1;
  Nanos silence_told_ = 0;
  Nanos untrained_until_ = 0;
  std::int64_t samples_saved_ = 0;
};

}  // namespace

Recorder::Recorder(model::Run run, const std::string& path, const HookFolder& hook, int root) {
  Pipe orders = make_pipe();
  Pipe complaints = make_pipe();
  const Fd lock = hook.take_recorder_lock();
  const int supervisor = getpid();
  pid_ = start_child("stoker-recorder", [&] {
    // Out of reach of the terminal's signals; the others stay blocked, as in the supervisor.
    setsid();
    close_descriptors_except({orders.read.get(), complaints.write.get(), lock.get()});
    prepare_to_sample();
    try {
      RecordingLoop(run, path, hook, root, supervisor, std::move(orders.read)).run_until_job_ends();
    } catch (const std::exception& error) {
      write_all(complaints.write.get(), error.what());
    }
    if (getppid() != supervisor) hook.remove();
    return 0;
  });
  orders_ = std::move(orders.write);
  complaints_ = std::move(complaints.read);
  fcntl(complaints_.get(), F_SETFL, O_NONBLOCK);
}

void Recorder::job_started(int job_pid) { send(orders_, job_pid); }

void Recorder::abandon() {
  orders_.close();
  wait_for_child(pid_, kPatienceAtEnd);
}

void Recorder::exited(int wait_status) { wait_status_ = wait_status; }

std::optional<std::string> Recorder::finish(const model::Ending& ending) {
  send(orders_, ending);
  orders_.close();
  if (!wait_status_) wait_status_ = wait_for_child(pid_, kPatienceAtEnd);
  std::array<char, 4096> complaint;
  const ssize_t size = read(complaints_.get(), complaint.data(), complaint.size());
  if (size > 0) return std::string(complaint.data(), size);
  if (!WIFSIGNALED(*wait_status_)) return std::nullopt;
  return std::string("the recorder was ended by a signal (") + strsignal(WTERMSIG(*wait_status_)) +
         ")";
}

}  // namespace stoker::launch

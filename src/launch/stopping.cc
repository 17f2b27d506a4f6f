#include "launch/stopping.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "launch/child.h"
#include "launch/claim.h"
#include "launch/stop/stopper.h"
#include "recording/reader.h"

namespace stoker::launch {
namespace {

constexpr const char* kStopTimeFile = ".stop";
constexpr Nanos kNoticeToOtherTasks = 2 * kSecond;
constexpr Nanos kLookForStopEvery = 250 * kMillisecond;
constexpr std::int64_t kRecentRows = 50'000;

// A rank whose peer ends first dies of a broken connection, before it is told to save.
void wait_for_other_tasks(const RunFolder& folder) {
  const Nanos proposed = now(CLOCK_REALTIME) + kNoticeToOtherTasks;
  const std::string agreed = agree_on(folder.path, kStopTimeFile, std::to_string(proposed));
  const Nanos time = parse_integer<Nanos>(agreed).value_or(proposed);
  sleep_for(std::clamp<Nanos>(time - now(CLOCK_REALTIME), 0, kNoticeToOtherTasks));
}

// The job must be stopped even if its recording or its folder has become unusable.
template <typename Result>
Result or_nothing(const std::function<Result()>& work) {
  try {
    return work();
  } catch (const Error&) {
    return Result();
  }
}

}  // namespace

Stopping::Stopping(const RunFolder& folder, const HookFolder& hook, std::set<int> stokers,
                   Nanos grace) {
  Pipe problem = make_pipe();
  const std::string recording = recording_path(folder);
  const auto trainers = [&](Nanos since, std::int64_t rows) {
    return or_nothing<stop::Trainers>(
        [&] { return stop::trainers_in(recording::read(recording, rows), since); });
  };
  pid_ = start_child("stoker-stopper", [&] {
    close_descriptors_except({STDERR_FILENO, problem.write.get()});
    stokers.insert(getpid());
    const stop::Order order{
        .supervisor = getppid(),
        .stokers = stokers,
        .trainers = trainers(0, recording::kMostRowsKept),
        .grace = grace,
        .failed_saves = hook.path() + "/failed-saves",
        .who_has_trained = [&](Nanos since) { return trainers(since, kRecentRows).pids; },
        .say = say};
    if (has_other_tasks(folder.path)) or_nothing<void>([&] { wait_for_other_tasks(folder); });
    const stop::Outcome outcome = stop::stop_job(order);
    write_all(problem.write.get(), outcome.problem);
    return outcome.status;
  });
  problem_ = std::move(problem.read);
}

stop::Outcome Stopping::outcome(int wait_status) const {
  if (wait_status == 0) return {};
  std::array<char, 4096> text;
  const ssize_t size = read(problem_.get(), text.data(), text.size());
  if (size <= 0 || !WIFEXITED(wait_status)) return {1, "Stoker could not follow it to its end"};
  return {WEXITSTATUS(wait_status), std::string(text.data(), size)};
}

void wait_for_stop_elsewhere(const RunFolder& folder) {
  while (!has_been_agreed(folder.path, kStopTimeFile)) sleep_for(kLookForStopEvery);
}

}  // namespace stoker::launch

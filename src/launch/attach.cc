#include "launch/attach.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "base/error.h"
#include "base/secrets.h"
#include "launch/child.h"
#include "launch/job_watcher.h"
#include "launch/reporter.h"
#include "probe/processes.h"
#include "recording/format.h"
#include "recording/writer.h"

namespace stoker::launch {
namespace {

// Without the hook, steps are found in the samples, which must therefore come often.
constexpr Nanos kAttachTick = kMillisecond;
constexpr Nanos kFindProcessesEvery = 40 * kMillisecond;
constexpr Nanos kReadUsageEvery = 500 * kMillisecond;

void record_for(Nanos length, model::Run& run, int root, const std::string& path) {
  sigset_t interrupts;
  sigemptyset(&interrupts);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&interrupts, signal);
  sigprocmask(SIG_BLOCK, &interrupts, nullptr);
  prepare_to_sample();

  recording::Writer writer(path);
  probe::GpuWatcher gpus;
  JobWatcher watcher(run, root);
  std::minstd_rand random(getpid());
  std::uniform_int_distribution<Nanos> tick(kAttachTick / 2, kAttachTick * 3 / 2);
  Every find_processes(kFindProcessesEvery);
  Every read_usage(kReadUsageEvery);
  for (bool goes_on = true; goes_on;) {
    const timespec pause = to_timespec(tick(random));
    goes_on = sigtimedwait(&interrupts, nullptr, &pause) < 0 && now() < run.start + length;
    if (find_processes.is_due()) watcher.find_processes();
    watcher.sample();
    if (goes_on && !read_usage.is_due()) continue;
    watcher.read_usage();
    watcher.host().add_gpus(gpus, gpus.take_readings());
    run.last_seen = now();
    writer.flush(run, goes_on ? 0 : 10'000);
    goes_on &= !watcher.is_over();
  }
}

}  // namespace

std::pair<model::Run, int> describe_running_job(int pid) {
  if (probe::read_stat("", pid).value_or(probe::Stat{.state = 'Z'}).state == 'Z')
    throw Error(fmt::format("no process {} is running", pid));
  const int root = probe::root_of_job("", pid);
  return {{.host = host_name(),
           .command = mask_secrets(probe::command_of("", root)),
           .folder = read_link(probe::process_folder("", root) + "/cwd"),
           .start = now(),
           .start_unix = now(CLOCK_REALTIME),
           .attached = true},
          root};
}

void attach(const AttachOptions& options) {
  auto [run, root] = describe_running_job(options.pid);
  if (options.hang_after_s) run.hang_after = from_seconds(*options.hang_after_s);
  const RunFolder folder = options.out ? requested_run_folder(*options.out) : default_run_folder();
  say(fmt::format("watching process {} ({}) for {} s", root, probe::describe_process(root),
                  options.seconds));
  record_for(from_seconds(options.seconds), run, root, recording_path(folder));
  leave(folder);
  report_on_attach(folder, options.json);
}

}  // namespace stoker::launch

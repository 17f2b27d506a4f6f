#include "launch/machine_watcher.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "diagnose/diagnose.h"
#include "diagnose/outcome.h"
#include "launch/attach.h"
#include "launch/run_folder.h"
#include "probe/host.h"
#include "probe/processes.h"
#include "timeline/gpu_load.h"
#include "timeline/host_load.h"
#include "timeline/samples/inferred_spans.h"
#include "timeline/samples/phases.h"

namespace stoker::launch {
namespace {

constexpr Nanos kRemembered = 10 * kSecond;
constexpr Nanos kShownLoad = 2 * kSecond;
constexpr std::size_t kMostJobs = 8;

void forget_before(Nanos time, model::Run& run) {
  const auto is_old = [time](const auto& row) { return row.time < time; };
  run.start = std::max(run.start, time);
  std::erase_if(run.host_usage, is_old);
  std::erase_if(run.gpu_usage, is_old);
  std::erase_if(run.gpu_clients, is_old);
  std::erase_if(run.notes,
                [&](const model::Note& note) { return note.topic == "neighbour" && is_old(note); });
  for (model::Process& process : run.processes) {
    std::erase_if(process.samples, is_old);
    std::erase_if(process.usage, is_old);
  }
  std::erase_if(run.processes, [](const model::Process& process) {
    return process.has_ended && process.samples.empty() && process.usage.empty();
  });
}

std::string role_in_job(const model::Run& run, const model::Process& process) {
  if (timeline::is_loader_worker(run, process)) return "worker";
  if (const model::Note* trainer = process.last_note_on("trainer"))
    return "rank " + trainer->text("rank");
  return process.spans.empty() ? process.name : "trainer";
}

// Each process comes under its parent.
void list_processes(const model::Run& run, const model::Process& process, std::size_t depth,
                    Interval window, std::vector<model::ProcessSummary>& list) {
  if (process.usage.empty() || !window.contains(process.usage.back().time)) return;
  list.push_back(
      timeline::process_load(process, std::string(depth, ' ') + role_in_job(run, process), window));
  for (const model::Process& child : run.processes) {
    const model::Note* parent = child.last_note_on("parent");
    if (parent != nullptr && parent->integer("pid") == process.pid && &child > &process)
      list_processes(run, child, depth + 1, window, list);
  }
}

}  // namespace

MachineWatcher::MachineWatcher(std::optional<int> pid)
    : finds_jobs_(!pid), machine_{.start = now()} {
  prepare_to_sample();
  disks_.read(now());
  if (pid) add_job(*pid);
}

void MachineWatcher::add_job(int pid) {
  auto [run, root] = describe_running_job(pid);
  jobs_.emplace_back(std::move(run), root).watcher.find_processes();
}

void MachineWatcher::read_usage() {
  const probe::GpuReadings readings = gpus_.take_readings();
  host_.read({.cpus = probe::possible_cpus(), .trainer = getpid()});
  host_.add_gpus(gpus_, readings);
  for (Job& job : jobs_) {
    job.watcher.read_usage();
    job.watcher.host().add_gpus(gpus_, readings);
  }
  jobs_.remove_if([](const Job& job) { return job.watcher.is_over(); });
}

Nanos MachineWatcher::sample() {
  if (finds_jobs_ && find_jobs_.is_due()) {
    for (const int pid : probe::find_training_jobs("")) {
      const bool is_known =
          std::any_of(jobs_.begin(), jobs_.end(), [pid](const Job& job) { return job.pid == pid; });
      try {
        if (!is_known && jobs_.size() < kMostJobs) add_job(pid);
      } catch (const Error&) {
        continue;  // It has just ended.
      }
    }
  }
  const bool finds_processes = find_processes_.is_due();
  for (Job& job : jobs_) {
    if (finds_processes) job.watcher.find_processes();
    job.watcher.sample();
  }
  if (read_usage_.is_due()) read_usage();
  return jobs_.empty() ? 100 * kMillisecond : kMillisecond * std::ssize(jobs_);
}

model::Snapshot MachineWatcher::snapshot() {
  const Nanos time = now();
  const Interval recent{time - kShownLoad, time + 1};
  forget_before(time - kRemembered, machine_);
  model::Snapshot snapshot{host_name(), timeline::host_load(machine_, recent), disks_.read(time),
                           timeline::gpu_loads(machine_, recent), timeline::why_no_gpus(machine_)};
  for (Job& job : jobs_) {
    forget_before(time - kRemembered, job.run);
    std::vector<model::Run> runs = {job.run};
    model::Run& run = runs.front();
    run.last_seen = time;
    timeline::infer_spans(run);
    model::RunningJob& shown = snapshot.jobs.emplace_back(
        model::RunningJob{job.pid, probe::describe_process(job.pid),
                          diagnose::diagnose(runs, {.state = diagnose::JobState::Running})});
    if (const auto lines = diagnose::hot_lines(run); !lines.empty()) shown.hottest = lines.front();
    if (!run.processes.empty())
      list_processes(run, run.processes.front(), 0, recent, shown.processes);
  }
  return snapshot;
}

}  // namespace stoker::launch

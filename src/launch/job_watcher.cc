#include "launch/job_watcher.h"

#include <unistd.h>

#include <set>

#include "base/text.h"
#include "probe/cgroup.h"
#include "probe/host.h"

namespace stoker::launch {
namespace {

using model::SpanKind;

// Workers share a couple of samples per tick, as long as each gets one in so many ticks.
constexpr int kSharedSamplesPerTick = 2;
constexpr int kMostTicksPerTurn = 12;

bool is_training(SpanKind kind) {
  return kind == SpanKind::Batch || kind == SpanKind::Backward || kind == SpanKind::Optimizer;
}

}  // namespace

JobWatcher::Watched& JobWatcher::watch(int pid) {
  if (const auto known = watched_.find(pid); known != watched_.end()) return known->second;
  const probe::Stat stat = probe::read_stat("", pid).value_or(probe::Stat{});
  run_.processes.push_back({.pid = pid, .name = stat.name});
  Watched fresh{run_.processes.size() - 1, stat.start_ticks, {pid, locator_, run_.stacks}};
  Watched& watched = watched_.emplace(pid, std::move(fresh)).first->second;
  look_for_python(watched);
  return watched;
}

void JobWatcher::look_for_python(Watched& watched) {
  watched.sampler.look_for_python();
  model::Process& process = run_.processes[watched.index];
  if (process.python.empty()) process.python = watched.sampler.python_version();
  process.sampler_problem = watched.sampler.problem();
}

void JobWatcher::sample() {
  int others = 0;
  for (auto& [pid, watched] : watched_) {
    if (watched.trains) sample(watched);
    others += !watched.trains && watched.sampler.is_sampling();
  }
  int due = std::max(std::min(others, kSharedSamplesPerTick), others / kMostTicksPerTurn);
  while (due > 0) {
    auto next = watched_.upper_bound(last_in_turn_);
    if (next == watched_.end()) next = watched_.begin();
    last_in_turn_ = next->first;
    if (next->second.trains || !next->second.sampler.is_sampling()) continue;
    sample(next->second);
    --due;
  }
}

void JobWatcher::sample(Watched& watched) {
  model::Process& process = run_.processes[watched.index];
  watched.sampler.sample(process.samples);
  if (const auto torn = watched.sampler.take_torn_count()) run_.counters["torn_stacks"] += torn;
  sources_.keep_new_frames(process.pid);
}

void JobWatcher::open_new_rings() {
  for (const std::string& name : list_folder(rings_folder_)) {
    const std::string path = rings_folder_ + "/" + name;
    std::unique_ptr<probe::HookRing> ring = probe::HookRing::open(path);
    unlink(path.c_str());
    const std::optional<int> pid = parse_integer<int>(split(name, '-').front());
    if (!ring || !pid) continue;
    Watched& watched = watch(*pid);
    watched.sampler.expect_python();
    look_for_python(watched);
    watched.rings.push_back(std::move(ring));
  }
}

void JobWatcher::drain_rings() {
  for (auto& [pid, watched] : watched_) drain(watched, false);
}

void JobWatcher::drain(Watched& watched, bool final) {
  probe::HookEvents events;
  for (const auto& ring : watched.rings) ring->drain(events, final);
  if (events.lost > 0) run_.counters["lost_events"] += events.lost;
  for (const model::Span& span : events.spans) {
    if (span.kind == SpanKind::WorkerStarted) watch(static_cast<int>(span.count)).loads = true;
    // TensorFlow runs the Python parts of an input pipeline on threads of its own.
    if (span.kind == SpanKind::Fetch && watched.trains) watched.sampler.add_thread(span.thread);
    if (!is_training(span.kind) || watched.loads) continue;
    watched.trains = true;
    watched.sampler.add_thread(span.thread);
  }
  model::Process& process = run_.processes[watched.index];
  process.spans.insert(process.spans.end(), events.spans.begin(), events.spans.end());
  for (model::Note& note : events.notes) {
    if (note.topic == "python") process.python = note.text("version");
    if (const auto place = note.place()) sources_.keep(*place, process.pid);
    process.notes.push_back(std::move(note));
  }
}

void JobWatcher::find_processes() {
  for (const int pid : probe::descendants_of("", root_pid_)) {
    if (pid == getpid()) continue;
    if (watched_.contains(pid)) look_for_python(watched_.at(pid));
    watch(pid);
  }
}

void JobWatcher::read_usage() {
  // A process's time passes to its parent when it is reaped, so the sum misses no short life.
  Nanos job_cpu_ns = now(CLOCK_PROCESS_CPUTIME_ID);
  if (const auto root = probe::read_stat("", root_pid_)) job_cpu_ns += root->reaped_children_cpu_ns;
  std::set<int> cpus;
  std::vector<int> ended;
  int cgroup_pid = root_pid_;
  const bool training = std::any_of(watched_.begin(), watched_.end(),
                                    [](const auto& each) { return each.second.trains; });
  for (auto& [pid, watched] : watched_) {
    const std::optional<probe::Stat> stat = probe::read_stat("", pid);
    if (!stat || stat->start_ticks != watched.start_ticks) {
      ended.push_back(pid);
      continue;
    }
    job_cpu_ns += stat->cpu_ns + stat->reaped_children_cpu_ns;
    model::Process& process = run_.processes[watched.index];
    process.name = stat->name;
    if (stat->state == 'Z') continue;
    const std::set<int> allowed = probe::allowed_cpus(pid);
    process.usage.push_back(probe::read_process_usage("", pid, *stat));
    if (!allowed.empty()) process.usage.back().allowed_cpus = allowed.size();
    // A shell or launcher may be allowed more CPUs than the training that it starts.
    if (!training || watched.trains || watched.loads) cpus.insert(allowed.begin(), allowed.end());
    if (watched.trains) cgroup_pid = pid;
  }
  for (const int pid : ended) forget(pid);

  if (std::exchange(cgroup_pid_, cgroup_pid) != cgroup_pid) {
    cgroup_folders_ = probe::cpu_cgroup_folders("", cgroup_pid);
  }
  const probe::CpuQuota quota = probe::read_cpu_quota(cgroup_folders_);
  model::HostUsage host = probe::read_host_usage("", cpus);
  host.job_cpu_ns = job_cpu_ns;
  host.quota_millicores = quota.millicores;
  host.throttled_ns = quota.throttled_ns;
  run_.host_usage.push_back(host);
}

void JobWatcher::forget(int pid) {
  open_new_rings();
  drain(watched_.at(pid), true);
  watched_.erase(pid);
}

void JobWatcher::finish() {
  open_new_rings();
  for (auto& [pid, watched] : watched_) drain(watched, true);
}

}  // namespace stoker::launch

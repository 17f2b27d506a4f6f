#include "launch/job_watcher.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "attribution/libraries.h"
#include "base/secrets.h"
#include "base/text.h"
#include "launch/operator_notes.h"
#include "launch/trace_files.h"
#include "probe/host.h"
#include "probe/processes.h"
#include "recording/masking.h"

namespace stoker::launch {
namespace {

using model::SpanKind;

// Workers share a few samples per tick, as long as each gets one in so many ticks.
constexpr int kMostTicksPerTurn = 12;
// Other threads are sampled once the loop has waited in over a tenth of its samples for a while.
constexpr int kWeightOfWait = 10;
constexpr int kWaitingWorthALook = 150;
constexpr Nanos kLookAtThreadsEvery = 2 * kSecond;
constexpr Nanos kSoonestLookAtWork = 50 * kMillisecond;
constexpr int kMostLooksPerWalk = 8;

bool is_training(SpanKind kind) {
  return kind == SpanKind::Batch || kind == SpanKind::Backward || kind == SpanKind::Optimizer;
}

// A task with a short time slice is run promptly when it wakes (from Linux 6.12), so that samples
// are not put off until the job's threads sleep. It gains no more CPU time by this.
void ask_for_short_slices() {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime = 300 * kMicrosecond;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// Each sampled thread keeps three files open.
void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void prepare_to_sample() {
  allow_many_open_files();
  ask_for_short_slices();
}

JobWatcher::Watched& JobWatcher::watch(int pid) {
  if (const auto known = watched_.find(pid); known != watched_.end()) return known->second;
  const probe::Stat stat = probe::read_stat("", pid).value_or(probe::Stat{});
  run_.processes.push_back({.pid = pid, .name = mask_program(stat.name)});
  Watched fresh{pid, run_.processes.size() - 1, stat.start_ticks, {pid, locator_, run_.stacks}};
  Watched& watched = watched_.emplace(pid, std::move(fresh)).first->second;
  if (run_.attached) {
    watched.sampler.watch_collections();
    watched.trains = true;  // Until its stack shows it to be a worker.
    run_.processes.back().notes.push_back(
        {now(), "parent", {{"pid", std::to_string(stat.parent)}}});
    if (const auto rank = probe::variable_of(pid, "RANK"); rank && parse_integer<int>(*rank))
      run_.processes.back().notes.push_back({now(), "trainer", {{"rank", *rank}}});
    if (const auto visible = probe::variable_of(pid, "CUDA_VISIBLE_DEVICES"))
      run_.processes.back().notes.push_back(
          {now(), "environment", {{"visible_gpus", visible->empty() ? "none" : *visible}}});
    if (probe::holds_a_gpu_open(pid)) run_.processes.back().notes.push_back({now(), "opened_gpu"});
    for (model::Note& note : run_.processes.back().notes) recording::mask_note(note);
  }
  look_for_python(watched);
  return watched;
}

// The writer takes ended processes out of the run, which moves the others down.
model::Process& JobWatcher::process_of(Watched& watched) {
  const std::vector<model::Process>& all = run_.processes;
  watched.index = std::min(watched.index, all.size() - 1);
  while (all.at(watched.index).pid != watched.pid) --watched.index;
  return run_.processes[watched.index];
}

void JobWatcher::look_for_python(Watched& watched) {
  watched.sampler.look_for_python();
  model::Process& process = process_of(watched);
  if (process.python.empty()) process.python = watched.sampler.python_version();
  process.sampler_problem = watched.sampler.problem();
}

int JobWatcher::sample(int most_others) {
  int others = 0;
  for (auto& [pid, watched] : watched_) {
    if (watched.trains) sample(watched);
    others += !watched.trains && watched.sampler.is_sampling();
  }
  const int due = std::max(std::min(others, others >= kManyWorkers ? most_others : 2),
                           others / kMostTicksPerTurn);
  for (int taken = 0; taken < due;) {
    auto next = watched_.upper_bound(last_in_turn_);
    if (next == watched_.end()) next = watched_.begin();
    last_in_turn_ = next->first;
    if (next->second.trains || !next->second.sampler.is_sampling()) continue;
    sample(next->second);
    ++taken;
  }
  return due;
}

void JobWatcher::sample(Watched& watched) {
  model::Process& process = process_of(watched);
  const std::size_t before = process.samples.size();
  if (watched.trains) follow_work(watched);
  watched.sampler.sample(process.samples);
  for (std::size_t i = before; i < process.samples.size(); ++i) {
    if (run_.attached && watched.trains) find_role(watched, process.samples[i]);
    if (!run_.attached && (watched.trains || watched.loads))
      follow_wait(watched, process.samples[i]);
    if (watched.trains || watched.loads) watched.detail.look_at(process.samples[i], process);
  }
  if (const auto torn = watched.sampler.take_torn_count()) run_.counters["torn_stacks"] += torn;
  sources_.keep_new_frames(process.pid);
}

void JobWatcher::find_role(Watched& watched, const model::Sample& sample) {
  const auto& nodes = run_.stacks.nodes();
  for (model::StackId id = sample.stack; id != model::kNoStack; id = nodes[id].caller)
    watched.loads |= run_.stacks.frames()[nodes[id].frame].function == "_worker_loop";
  watched.trains = !watched.loads;
}

// A thread at work takes the GIL or a core from the loop, whether or not the loop is seen to wait
// for it. Looks are frequent at first, so that a short run has its share of them.
void JobWatcher::follow_work(Watched& watched) {
  if (now() < watched.next_look_at_work) return;
  watched.gap_between_looks =
      std::clamp(watched.gap_between_looks * 5 / 4, kSoonestLookAtWork, kLookAtThreadsEvery);
  watched.next_look_at_work = now() + watched.gap_between_looks;
  watched.sampler.add_working_threads();
}

// A loop or a fetch that waits for another thread, or for the GIL, is as slow as that thread's
// code.
void JobWatcher::follow_wait(Watched& watched, const model::Sample& sample) {
  if (sample.thread != watched.pid || sample.time < watched.next_look_at_threads) return;
  watched.waiting = std::max(watched.waiting - 1, 0);
  if (sample.state != model::ThreadState::WaitingForLock) return;
  model::Stack stack = run_.stacks.stack(sample.stack);
  if (const int fetch = attribution::fetch_frame(stack); fetch >= 0)
    stack.erase(stack.begin(),
                stack.begin() + std::max(fetch + 1, model::innermost_user_frame(stack)));
  for (const model::Frame* frame : stack) {
    for (const char* waits_by_design :
         {"/torch/utils/data/", "/torch/autograd/", "/torch/distributed/", "/tensorflow/"}) {
      if (contains(frame->file, waits_by_design)) return;
    }
  }
  watched.waiting += kWeightOfWait;
  if (watched.waiting < kWaitingWorthALook) return;
  watched.waiting = 0;
  watched.next_look_at_threads = sample.time + kLookAtThreadsEvery;
  watched.sampler.add_busiest_threads();
}

void JobWatcher::open_new_rings() {
  if (hook_folder_.empty()) return;
  const std::string rings = hook_folder_ + "/rings/";
  for (const std::string& name : list_folder(rings)) {
    const std::string path = rings + name;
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
    Progress& progress = progress_[watched.pid];
    if (progress.last != 0)
      progress.usual_gap =
          std::max(progress.usual_gap - progress.usual_gap / 16, span.end - progress.last);
    progress.last = std::max(progress.last, span.end);
  }
  model::Process& process = process_of(watched);
  process.spans.insert(process.spans.end(), events.spans.begin(), events.spans.end());
  for (model::Note& note : events.notes) {
    if (note.topic == "trace") mask_trace_files(note);
    recording::mask_note(note);
    if (note.topic == "engine")
      watched.sampler.add_engine_thread(static_cast<int>(note.integer("thread").value_or(0)),
                                        static_cast<int>(note.integer("caller").value_or(0)));
    if (note.topic == "context") {
      watched.contexts.push_back(std::move(note));
      continue;
    }
    if (note.topic == "survey") {
      for (model::Note& group :
           notes_on_operators(note, std::exchange(watched.contexts, {}), hook_folder_)) {
        if (const auto place = group.place()) sources_.keep(*place, process.pid);
        process.notes.push_back(std::move(group));
      }
    }
    if (note.topic == "python") process.python = note.text("version");
    if (const auto place = note.place()) sources_.keep(*place, process.pid);
    process.notes.push_back(std::move(note));
  }
}

// A new process has its id a moment before its parent lists it, and some containers show a stale
// id. So the tree is walked twice for each new one, and now and then without.
bool JobWatcher::may_have_new_processes() {
  const std::optional<int> newest = probe::newest_pid("");
  if (!newest || std::exchange(newest_pid_, newest) != newest) looks_since_new_pid_ = 0;
  const int looks = looks_since_new_pid_++;
  return looks < 2 || looks % kMostLooksPerWalk == 0;
}

void JobWatcher::find_processes() {
  for (auto& [pid, watched] : watched_) look_for_python(watched);
  if (!may_have_new_processes()) return;
  std::vector<int> pids = probe::descendants_of("", root_pid_);
  if (run_.attached && run_.processes.empty()) pids.insert(pids.begin(), root_pid_);
  for (const int pid : pids) {
    if (pid != getpid()) watch(pid);
  }
}

void JobWatcher::read_usage() {
  // A process's time passes to its parent when it is reaped, so the sum misses no short life.
  HostWatcher::Job job{.cpu_ns = now(CLOCK_PROCESS_CPUTIME_ID)};
  if (const auto root = probe::read_stat("", root_pid_); root && !watched_.contains(root_pid_))
    job.cpu_ns += root->reaped_children_cpu_ns;
  std::vector<int> ended;
  const bool training = std::any_of(watched_.begin(), watched_.end(),
                                    [](const auto& each) { return each.second.trains; });
  for (auto& [pid, watched] : watched_) {
    const std::optional<probe::Stat> stat = probe::read_stat("", pid);
    if (!stat || stat->start_ticks != watched.start_ticks ||
        (stat->state == 'Z' && pid == root_pid_)) {
      ended.push_back(pid);
      continue;
    }
    job.pids.insert(pid);
    job.cpu_ns += stat->cpu_ns + stat->reaped_children_cpu_ns;
    model::Process& process = process_of(watched);
    process.name = mask_program(stat->name);
    if (stat->state == 'Z') continue;
    const std::set<int> allowed = probe::allowed_cpus(pid);
    model::ProcessUsage& usage =
        process.usage.emplace_back(probe::read_process_usage("", pid, *stat));
    if (!allowed.empty()) usage.allowed_cpus = allowed.size();
    if (watched.trains || watched.loads) watched.detail.add_to(usage, pid, watched.loads, budget_);
    // A shell or launcher may be allowed more CPUs than the training that it starts.
    if (!training || watched.trains || watched.loads)
      job.cpus.insert(allowed.begin(), allowed.end());
    if (job.trainer == 0 &&
        (watched.trains || (progress_.empty() && watched.sampler.is_sampling())))
      job.trainer = pid;
  }
  for (const int pid : ended) forget(pid);
  host_.read(job);
}

void JobWatcher::forget(int pid) {
  open_new_rings();
  drain(watched_.at(pid), true);
  process_of(watched_.at(pid)).has_ended = true;
  watched_.erase(pid);
  if (budget_.followed_worker == pid) budget_.followed_worker = 0;
}

void JobWatcher::finish() {
  read_usage();
  open_new_rings();
  for (auto& [pid, watched] : watched_) drain(watched, true);
}

}  // namespace stoker::launch

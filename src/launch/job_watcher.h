#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "launch/host_watcher.h"
#include "launch/process_detail.h"
#include "launch/source_keeper.h"
#include "model/evidence/run.h"
#include "probe/hook_ring.h"
#include "probe/sampler.h"

namespace stoker::launch {

// Call once in a process that will sample.
void prepare_to_sample();

constexpr int kManyWorkers = 4;

struct Progress {
  Nanos last = 0;
  Nanos usual_gap = 0;  // The longest of late, fading.
};

// Follows the processes below `root_pid`, and adds what the probes see of them to a run.
class JobWatcher {
 public:
  // A run that is `attached` has no hook, and its root is part of the job.
  JobWatcher(model::Run& run, int root_pid, const std::string& hook_folder = "")
      : run_(run),
        root_pid_(root_pid),
        hook_folder_(hook_folder),
        sources_(run, hook_folder.empty() ? "" : hook_folder + "/cells"),
        host_(run) {}

  HostWatcher& host() { return host_; }
  bool is_over() const { return watched_.empty(); }
  // When each trainer last finished something.
  const std::map<int, Progress>& progress() const { return progress_; }

  // Samples every trainer, and the next few of the other Python processes. Returns how many of
  // those.
  int sample(int most_others = kManyWorkers);

  void open_new_rings();
  void drain_rings();
  void find_processes();

  // Also lets go of the processes that have ended.
  void read_usage();

  // Takes the last events of every process.
  void finish();

 private:
  struct Watched {
    int pid;
    std::size_t index;  // Where it last was in the run's processes.
    std::int64_t start_ticks;
    probe::Sampler sampler;
    std::vector<std::unique_ptr<probe::HookRing>> rings;
    bool trains = false;
    bool loads = false;
    ProcessDetail detail;
    int waiting = 0;
    Nanos next_look_at_threads = 0;
    Nanos next_look_at_work = 0;
    Nanos gap_between_looks = 0;
    std::vector<model::Note> contexts;  // Of a survey whose trace is still to come.
  };

  Watched& watch(int pid);
  model::Process& process_of(Watched& watched);
  void look_for_python(Watched& watched);
  bool may_have_new_processes();
  void sample(Watched& watched);
  void drain(Watched& watched, bool final);
  void forget(int pid);
  void find_role(Watched& watched, const model::Sample& sample);
  void follow_work(Watched& watched);
  void follow_wait(Watched& watched, const model::Sample& sample);

  model::Run& run_;
  int root_pid_;
  std::string hook_folder_;
  SourceKeeper sources_;
  probe::python::Locator locator_;
  std::map<int, Watched> watched_;
  std::optional<int> newest_pid_;
  int looks_since_new_pid_ = 0;
  int last_in_turn_ = 0;
  HostWatcher host_;
  DetailBudget budget_;
  std::map<int, Progress> progress_;
};

}  // namespace stoker::launch

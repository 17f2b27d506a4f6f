#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "launch/source_keeper.h"
#include "model/run.h"
#include "probe/hook_ring.h"
#include "probe/sampler.h"

namespace stoker::launch {

// Follows the processes below `root_pid`, and adds what the probes see of them to a run.
class JobWatcher {
 public:
  JobWatcher(model::Run& run, int root_pid, std::string rings_folder)
      : run_(run), root_pid_(root_pid), rings_folder_(std::move(rings_folder)), sources_(run) {}

  // Samples every trainer, and the next few of the other Python processes.
  void sample();

  void open_new_rings();
  void drain_rings();
  void find_processes();

  // Also lets go of the processes that have ended.
  void read_usage();

  // Takes the last events of every process.
  void finish();

 private:
  struct Watched {
    std::size_t index;  // In the run's processes.
    std::int64_t start_ticks;
    probe::Sampler sampler;
    std::vector<std::unique_ptr<probe::HookRing>> rings;
    bool trains = false;
    bool loads = false;
  };

  Watched& watch(int pid);
  void look_for_python(Watched& watched);
  void sample(Watched& watched);
  void drain(Watched& watched, bool final);
  void forget(int pid);

  model::Run& run_;
  int root_pid_;
  std::string rings_folder_;
  SourceKeeper sources_;
  probe::python::Locator locator_;
  std::map<int, Watched> watched_;
  int last_in_turn_ = 0;
  int cgroup_pid_ = 0;
  std::vector<std::string> cgroup_folders_;
};

}  // namespace stoker::launch

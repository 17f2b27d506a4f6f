#pragma once

#include <list>

#include "launch/job_watcher.h"
#include "model/result/machine.h"
#include "probe/disks.h"

namespace stoker::launch {

// Keeps the last few seconds of the machine and of its training jobs in memory.
class MachineWatcher {
 public:
  // With a pid, only the job that it is part of.
  explicit MachineWatcher(std::optional<int> pid);

  // Call again after the time that it returns.
  Nanos sample();
  model::Snapshot snapshot();

 private:
  struct Job {
    Job(model::Run described, int root_pid)
        : pid(root_pid), run(std::move(described)), watcher(run, root_pid) {}

    int pid;
    model::Run run;
    JobWatcher watcher;
  };

  void add_job(int pid);
  void read_usage();

  bool finds_jobs_;
  model::Run machine_;
  HostWatcher host_{machine_};
  probe::GpuWatcher gpus_;
  probe::DiskWatcher disks_;
  std::list<Job> jobs_;
  Every find_jobs_{5 * kSecond};
  Every find_processes_{200 * kMillisecond};
  Every read_usage_{500 * kMillisecond};
};

}  // namespace stoker::launch

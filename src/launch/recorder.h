#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "base/file.h"
#include "launch/hook_folder.h"
#include "model/evidence/run.h"

namespace stoker::launch {

// The recorder sends this when the job has been silent for long. It is harmless if nobody waits for
// it.
constexpr int kSilenceSignal = SIGURG;

// The process that watches the job and writes the recording. Its death harms nothing, and it
// outlives a killed supervisor until the job ends.
class Recorder {
 public:
  // `run` holds what is known before the job starts. The job is what runs below `root`.
  Recorder(model::Run run, const std::string& path, const HookFolder& hook, int root);

  int pid() const { return pid_; }
  void job_started(int job_pid);

  // For a job that never started.
  void abandon();

  // For when its parent has reaped it.
  void exited(int wait_status);

  // Waits for the last write. Returns why the recording stopped early, or nothing.
  std::optional<std::string> finish(const model::Ending& ending);

 private:
  int pid_ = 0;
  Fd orders_;
  Fd complaints_;
  std::optional<int> wait_status_;
};

}  // namespace stoker::launch

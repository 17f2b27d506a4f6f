#pragma once

#include "attribution/work.h"
#include "model/evidence/run.h"
#include "model/result/observation.h"

namespace stoker::timeline {

// Where a process has been since it last got anything done.
struct Standing {
  int pid = 0;
  Nanos silence = 0;
  Nanos usual_gap = 0;

  std::optional<model::Location> where;
  model::Place place;
  std::optional<attribution::Work> work;
  double share_there = 0;  // On the user's line.
  double share_of_stack = 0;
  model::ThreadState state = model::ThreadState::Asleep;
  double cores = 0;
  bool is_fetching = false;
  bool holds_gil = false;
  bool in_collective = false;
  bool in_users_frame = false;
  bool is_launcher = false;
  bool workers_are_busy = false;
  bool is_long_task = false;  // It saves, evaluates or compiles, which may rightly take long.
};

// When the process last finished a batch, a pass, an update or a save; else the run's start.
Nanos last_progress(const model::Run& run, const model::Process& process);

Standing standing_since(Nanos since, const model::Run& run, const model::Process& process);

// The silence after which a job that stands still may be called hung.
Nanos hang_threshold(const model::Run& run, const Standing& standing);

}  // namespace stoker::timeline

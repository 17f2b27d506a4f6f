#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/file.h"
#include "model/evidence/events.h"
#include "probe/procfs.h"

namespace stoker::probe {

// The kernel's view of one thread.
class ThreadProbe {
 public:
  ThreadProbe(const std::string& root, int pid, int thread);

  // Call once per sample. If it is false, the thread still waits where it did, and neither its
  // state nor its stack needs reading.
  bool may_have_moved();

  // Of the thread, which stands at `stack`. Nothing once it has ended.
  std::optional<model::ThreadState> state(model::StackId stack);

 private:
  struct Sleep {
    model::ThreadState state;
    bool is_told_by_name;
  };

  model::ThreadState runnable_state();
  model::ThreadState sleeping_state(model::StackId stack, std::string_view function);

  std::string folder_;
  Fd stat_;
  Fd schedstat_;
  Fd wchan_;
  std::optional<Schedstat> last_schedstat_;
  Nanos unassigned_run_ns_ = 0;
  Nanos unassigned_wait_ns_ = 0;
  double mean_wanted_ns_ = 0;  // What one runnable sample stands for.
  int runnable_samples_ = 0;
  double wait_credit_ = 0;
  bool is_in_known_sleep_ = false;
  int unnamed_in_a_row_ = 0;
  std::map<model::StackId, Sleep> last_sleep_at_;
};

}  // namespace stoker::probe

#include "launch/watch.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "launch/attach.h"
#include "launch/hook_folder.h"
#include "launch/recorder.h"
#include "launch/reporter.h"

namespace stoker::launch {

void watch_parent(const std::optional<std::string>& out) {
  std::signal(SIGPIPE, SIG_IGN);
  const int parent = getppid();
  model::Run run = describe_running_job(parent).first;
  run.attached = false;
  const RunFolder folder = out ? requested_run_folder(*out) : default_run_folder();
  const std::string recording = recording_path(folder);
  const HookFolder hook({});
  Recorder recorder(std::move(run), recording, hook, parent);
  recorder.job_started(parent);
  write_all(STDOUT_FILENO, hook.path() + "\n" + folder.path + "\n");

  static_cast<void>(std::getchar());
  // The process goes on, so its steps so far are not all that it will take.
  const model::Ending ending{.time = now(), .exit_code = 0, .interrupted = true};
  const std::optional<std::string> problem = recorder.finish(ending);
  hook.remove();
  leave(folder);
  if (folder.leads) report_at_end(folder, recording, ending, problem);
}

}  // namespace stoker::launch

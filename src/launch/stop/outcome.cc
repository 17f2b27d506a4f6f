#include "launch/stop/outcome.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "base/text.h"
#include "probe/processes.h"

namespace stoker::launch::stop {
namespace {

bool user_has_pressed_ctrl_c() {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, SIGINT) == 1;
}

}  // namespace

std::string name_of(int pid, const JobTree::Member& member) {
  const std::string script = probe::script_of(member.command);
  return fmt::format("process {} ({}{}{})", pid, member.stat.name, script.empty() ? "" : " ",
                     shorten(file_name(script), 40));
}

Outcome outcome_of(const std::string& name, int wait_status) {
  const bool was_killed = WIFSIGNALED(wait_status);
  const int status = was_killed ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
  // Handlers end with `sys.exit(signum)`, `sys.exit(128 + signum)` or a KeyboardInterrupt.
  if (status == 0 || status == SIGTERM || status == 128 + SIGTERM ||
      (status == 128 + SIGINT && !user_has_pressed_ctrl_c()))
    return {};
  const std::string ending = was_killed
                                 ? fmt::format("was killed by signal {} ({})",
                                               WTERMSIG(wait_status), strsignal(status - 128))
                                 : fmt::format("exited with status {}", status);
  return {status, fmt::format("{} {}, so its save may have failed", name, ending)};
}

}  // namespace stoker::launch::stop

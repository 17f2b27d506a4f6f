#include "launch/job.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/secrets.h"
#include "base/text.h"
#include "launch/child.h"

namespace stoker::launch {
namespace {

int exec(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  return errno;
}

void put_first(const char* variable, const std::string& entry) {
  const char* existing = std::getenv(variable);
  const bool has_entries = existing != nullptr && existing[0] != '\0';
  setenv(variable, (has_entries ? entry + ":" + existing : entry).c_str(), 1);
}

}  // namespace

StartedJob start_job(const std::vector<std::string>& command,
                     const std::map<std::string, std::string>& environment, const HookFolder& hook,
                     const BlockedSignals& signals) {
  Pipe failure = make_pipe();
  StartedJob job{fork()};
  if (job.pid < 0) throw system_error("cannot start a process");
  if (job.pid == 0) {
    for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
    put_first("PYTHONPATH", hook.path());
    // The user's own may have to be the first, as a sanitizer's does.
    if (!hook.preload().empty()) {
      const char* own = std::getenv("LD_PRELOAD");
      setenv("LD_PRELOAD",
             ((own == nullptr ? "" : std::string(own) + ":") + hook.preload()).c_str(), 1);
    }
    // The hook repeats this in every Python; here it also covers one that skips the hook.
    prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
    signals.restore();
    const int cause = exec(command);
    write_all(failure.write.get(), {reinterpret_cast<const char*>(&cause), sizeof cause});
    _exit(127);
  }
  failure.write.close();
  if (read(failure.read.get(), &job.exec_errno, sizeof job.exec_errno) > 0) {
    waitpid(job.pid, nullptr, 0);
  }
  return job;
}

int become_job(const std::vector<std::string>& command) {
  return complain_of_command(command.front(), exec(command));
}

int complain_of_command(const std::string& name, int exec_errno) {
  const bool missing = exec_errno == ENOENT;
  std::string reason = std::strerror(exec_errno);
  if (missing && !contains(name, "/")) reason = "command not found";
  if (missing && contains(name, "/") && exists(name)) reason = "its interpreter does not exist";
  if (name.ends_with(".py") && exists(name)) {
    reason += "; try `stoker run -- python " + shell_quote(name) + "`";
  }
  say(mask_program(name) + ": " + reason);
  return missing ? 127 : 126;
}

}  // namespace stoker::launch

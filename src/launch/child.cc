#include "launch/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/file.h"
#include "base/secrets.h"
#include "base/text.h"

namespace stoker::launch {
namespace {

// Changes what `ps` shows and `pkill -f` matches, which would otherwise be the job's own command.
void rename_process(const char* name) {
  prctl(PR_SET_NAME, name);
  const std::size_t room = read_file("/proc/self/cmdline").value_or("").size();
  if (room == 0) return;
  std::memset(program_invocation_name, 0, room);
  std::string_view(name).copy(program_invocation_name, room - 1);
}

}  // namespace

int start_child(const char* name, const std::function<int()>& work) {
  const int pid = fork();
  if (pid < 0) throw system_error("cannot start a process");
  if (pid > 0) return pid;
  try {
    rename_process(name);
    _exit(work());
  } catch (const std::exception& error) {
    say(error.what());
    _exit(1);
  }
}

void close_descriptors_except(std::initializer_list<int> kept) {
  for (const std::string& name : list_folder("/proc/self/fd")) {
    const int fd = parse_integer<int>(name).value_or(-1);
    if (std::find(kept.begin(), kept.end(), fd) != kept.end()) continue;
    if (fd > STDERR_FILENO) {
      close(fd);
    } else {
      redirect_to_null(fd);
    }
  }
}

void redirect_to_null(int fd) {
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (null == fd) return;
  dup2(null, fd);
  close(null);
}

int wait_for_child(int pid, Nanos patience) {
  sigset_t child_signal;
  sigemptyset(&child_signal);
  sigaddset(&child_signal, SIGCHLD);
  const timespec interval = to_timespec(20 * kMillisecond);
  int status = 0;
  for (const Nanos deadline = now() + patience; waitpid(pid, &status, WNOHANG) == 0;) {
    if (now() > deadline) {
      // Not waited for: on a hung file system it may never die.
      kill(pid, SIGKILL);
      return W_EXITCODE(0, SIGKILL);
    }
    sigtimedwait(&child_signal, nullptr, &interval);
  }
  return status;
}

void say(std::string_view message) {
  write_all(STDERR_FILENO, "stoker: " + printable(mask_urls(message)) + "\n");
}

}  // namespace stoker::launch

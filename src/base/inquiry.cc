#include "base/inquiry.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/error.h"

namespace stoker {

Inquiry::Inquiry(const std::function<void()>& work) : pipe_(make_pipe()), pid_(fork()) {
  if (pid_ < 0) throw system_error("cannot start a process");
  if (pid_ == 0) {
    dup2(pipe_.write.get(), STDOUT_FILENO);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    try {
      work();
    } catch (const std::exception&) {
      _exit(1);
    }
    _exit(0);
  }
  pipe_.write.close();
}

// Not waited for: on a hung file system or driver it may never die.
Inquiry::~Inquiry() { kill(pid_, SIGKILL); }

std::string Inquiry::answers(Nanos deadline) const {
  constexpr std::size_t kLongestAnswer = 1 << 16;
  std::string text;
  std::array<char, 4096> buffer;
  pollfd source{pipe_.read.get(), POLLIN};
  while (text.size() < kLongestAnswer && poll(&source, 1, static_cast<int>(std::max<Nanos>(deadline - now(), 0) / kMillisecond)) == 1) {
    const ssize_t size = read(source.fd, buffer.data(), buffer.size());
    if (size <= 0) break;
    text.append(buffer.data(), size);
  }
  return text;
}

}  // namespace stoker

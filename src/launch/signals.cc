#include "launch/signals.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "launch/child.h"

namespace stoker::launch {
namespace {

// A scheduler signals a job's processes one after another.
constexpr Nanos kWitnessWait = 30 * kMillisecond;
constexpr int kAnswerPatienceMs = 1000;

sigset_t set_of(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

int bear_witness(int socket) {
  close_descriptors_except({socket});
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  for (char signal = 0; read(socket, &signal, 1) == 1;) {
    const sigset_t asked = set_of(signal);
    const timespec timeout = to_timespec(kWitnessWait);
    const char received = static_cast<char>(sigtimedwait(&asked, nullptr, &timeout) == signal);
    if (write(socket, &received, 1) != 1) break;
  }
  return 0;
}

}  // namespace

BlockedSignals::BlockedSignals() {
  sigfillset(&blocked_);
  // With these two the terminal stops a background job, and the shell must see us stop with it.
  for (const int signal : {SIGTTIN, SIGTTOU}) sigdelset(&blocked_, signal);
  sigprocmask(SIG_BLOCK, &blocked_, &original_mask_);
  // If SIGCHLD were ignored, the job's status would be thrown away.
  struct sigaction by_default {};
  by_default.sa_handler = SIG_DFL;
  sigaction(SIGCHLD, &by_default, &original_child_action_);
}

std::optional<siginfo_t> BlockedSignals::wait(Nanos timeout) const {
  siginfo_t info{};
  const timespec time = to_timespec(timeout);
  return sigtimedwait(&blocked_, &info, &time) > 0 ? std::optional(info) : std::nullopt;
}

void BlockedSignals::restore() const {
  sigaction(SIGCHLD, &original_child_action_, nullptr);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

SignalWitness::SignalWitness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("cannot make a socket pair");
  }
  socket_ = Fd(ends[0]);
  const Fd other_end(ends[1]);
  // Not named after Stoker, so that `pkill stoker` counts as a signal to the supervisor alone.
  pid_ = start_child("signal-witness", [&] { return bear_witness(other_end.get()); });
}

SignalWitness::~SignalWitness() {
  shutdown(socket_.get(), SHUT_RDWR);
  wait_for_child(pid_, kSecond);
}

bool SignalWitness::also_received(int signal) const {
  char message = static_cast<char>(signal);
  pollfd answer{socket_.get(), POLLIN};
  return send(socket_.get(), &message, 1, MSG_NOSIGNAL) == 1 &&
         poll(&answer, 1, kAnswerPatienceMs) == 1 && read(socket_.get(), &message, 1) == 1 &&
         message == 1;
}

void raise_unblocked(int signal) {
  const sigset_t set = set_of(signal);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

}  // namespace stoker::launch

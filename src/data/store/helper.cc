#include "data/store/helper.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include <csignal>

#include "data/common/bytes.h"
#include "data/common/fail.h"
#include "data/common/url_text.h"

namespace stoker::data {
namespace {

// The job's folder may hold modules that would hide the libraries'.
constexpr const char* kHelperProgram =
    "import sys; del sys.path[0]; from stoker.helper import serve; serve()";
constexpr std::int64_t kLongestAnswer = 1LL << 36;

bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

bool receive_all(int socket, char* into, std::size_t size) {
  while (size > 0) {
    const ssize_t got = recv(socket, into, size, MSG_WAITALL);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    into += std::max<ssize_t>(got, 0);
    size -= std::max<ssize_t>(got, 0);
  }
  return true;
}

}  // namespace

void Helper::start() {
  std::vector<Fd> ours;
  std::vector<Fd> theirs;
  int first = STDERR_FILENO + 1;
  for (int i = 0; i < kConnections; ++i) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw system_error("a socket");
    ours.emplace_back(ends[0]);
    theirs.emplace_back(ends[1]);
    first = std::max(first, ends[1] + 1);
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (int i = 0; i < kConnections; ++i)
    posix_spawn_file_actions_adddup2(&files, theirs[i].get(), first + i);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO})
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  // Out of reach of Ctrl-C, which the job may survive.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  std::array<std::string, 5> words = {python_, "-c", kHelperProgram, std::to_string(first),
                                      std::to_string(kConnections)};
  std::array<char*, 6> arguments{};
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  errno = posix_spawnp(&pid_, python_.c_str(), &files, &attributes, arguments.data(), environ);
  const int cause = errno;
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (cause != 0)
    fail("reading it needs Python, and {} cannot be run: {}", python_, std::strerror(cause));
  connections_ = std::move(ours);
  for (const Fd& connection : connections_) idle_.push_back(connection.get());
  send_all(connections_.front().get(), setup_ + "\n");
}

std::string Helper::ask(const std::string& question) {
  std::unique_lock lock(mutex_);
  if (connections_.empty() && !is_stopped_) start();
  freed_.wait(lock, [&] { return is_stopped_ || !idle_.empty(); });
  if (is_stopped_) fail("the source was closed");
  const int socket = idle_.back();
  idle_.pop_back();
  lock.unlock();

  // A negative size is that of an error's text.
  std::int64_t size = 0;
  bool is_whole = send_all(socket, question + "\n") &&
                  receive_all(socket, reinterpret_cast<char*>(&size), sizeof size) &&
                  size > -kLongestAnswer && size < kLongestAnswer;
  std::string answer(is_whole ? std::abs(size) : 0, '\0');
  is_whole = is_whole && receive_all(socket, answer.data(), answer.size());
  lock.lock();
  idle_.push_back(socket);
  freed_.notify_one();
  if (!is_whole)
    fail("the Python process that reads it has ended ({} with the package stoker)", python_);
  if (size < 0) throw Error(without_keys(answer));
  return answer;
}

void Helper::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  for (const Fd& connection : connections_) shutdown(connection.get(), SHUT_RDWR);
  freed_.notify_all();
}

// It ends by itself once its connections have.
Helper::~Helper() {
  stop();
  if (pid_ != 0) waitpid(pid_, nullptr, 0);
}

}  // namespace stoker::data

#include "launch/top.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "launch/machine_watcher.h"
#include "launch/signals.h"
#include "report/top_screen.h"

namespace stoker::launch {
namespace {

constexpr Nanos kRedrawEvery = kSecond;
constexpr Nanos kWatchBeforePrinting = 3 * kSecond;

// The alternate screen, with keys read one at a time, for as long as this lives.
class FullScreen {
 public:
  FullScreen() : has_keyboard_(tcgetattr(STDIN_FILENO, &original_) == 0) {
    termios keys = original_;
    keys.c_lflag &= ~(ICANON | ECHO);
    if (has_keyboard_) tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    write_all(STDOUT_FILENO, "\x1b[?1049h\x1b[?25l\x1b[?7l");
  }
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen() {
    write_all(STDOUT_FILENO, "\x1b[?7h\x1b[?25h\x1b[?1049l");
    if (has_keyboard_) tcsetattr(STDIN_FILENO, TCSANOW, &original_);
  }

  int keyboard() const { return has_keyboard_ ? STDIN_FILENO : -1; }

  static void draw(const model::Snapshot& snapshot) {
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0) size = {24, 80};
    std::string text = "\x1b[H";
    for (const std::string& line : report::top_lines(
             snapshot, {report::style_for(STDOUT_FILENO).colour, size.ws_col}, size.ws_row))
      text.append("\x1b[2K").append(line).append("\r\n");
    text.resize(text.size() - 2);
    write_all(STDOUT_FILENO, text + "\x1b[J");
  }

 private:
  termios original_{};
  bool has_keyboard_;
};

// At random, so that samples cannot fall in step with a loop.
timespec around(Nanos pause) {
  static std::minstd_rand random(getpid());
  return to_timespec(std::uniform_int_distribution<Nanos>(pause / 2, pause * 3 / 2)(random));
}

void print_once(MachineWatcher& watcher) {
  for (const Nanos end = now() + kWatchBeforePrinting; now() < end;) {
    const timespec pause = around(watcher.sample());
    nanosleep(&pause, nullptr);
  }
  std::string text;
  for (const std::string& line : report::top_lines(watcher.snapshot(), {false, 160}, std::nullopt))
    text.append(line).append("\n");
  write_output("-", text, "");
}

}  // namespace

void top(std::optional<int> pid) {
  const bool is_terminal = isatty(STDOUT_FILENO) == 1;
  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH})
    sigaddset(&wanted, signal);
  if (is_terminal) sigprocmask(SIG_BLOCK, &wanted, nullptr);
  MachineWatcher watcher(pid);
  if (!is_terminal) return print_once(watcher);

  const Fd signals(signalfd(-1, &wanted, SFD_CLOEXEC));
  std::optional<FullScreen> screen(std::in_place);
  model::Snapshot snapshot;
  for (Every redraw(kRedrawEvery); screen;) {
    const timespec pause = around(watcher.sample());
    if (redraw.is_due()) FullScreen::draw(snapshot = watcher.snapshot());
    std::array<pollfd, 2> sources = {{{signals.get(), POLLIN}, {screen->keyboard(), POLLIN}}};
    if (ppoll(sources.data(), sources.size(), &pause, nullptr) <= 0) continue;
    char key = 0;
    if (sources[1].revents != 0 && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q')) return;
    signalfd_siginfo signal{};
    if (sources[0].revents == 0 || read(signals.get(), &signal, sizeof signal) != sizeof signal)
      continue;
    if (signal.ssi_signo == SIGTSTP) {
      screen.reset();
      raise_unblocked(SIGTSTP);
      screen.emplace();
    } else if (signal.ssi_signo != SIGWINCH) {
      return;
    }
    FullScreen::draw(snapshot);
  }
}

}  // namespace stoker::launch

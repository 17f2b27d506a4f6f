#include "check/check.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "base/error.h"
#include "base/file.h"
#include "probe/cgroup.h"
#include "probe/gpu/gpu_watcher.h"
#include "probe/host.h"

namespace stoker::check {
namespace {

constexpr Nanos kAllowance = 4300 * kMillisecond;
constexpr Nanos kLoadWindow = 300 * kMillisecond;
constexpr std::size_t kLongestAnswer = 1 << 16;

// A child process, and what it prints before a deadline.
class Inquiry {
 public:
  explicit Inquiry(const std::function<void()>& work) : pipe_(make_pipe()), pid_(fork()) {
    if (pid_ < 0) throw system_error("cannot start a process");
    if (pid_ == 0) {
      dup2(pipe_.write.get(), STDOUT_FILENO);
      dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
      work();
      _exit(0);
    }
    pipe_.write.close();
  }
  Inquiry(const Inquiry&) = delete;
  Inquiry& operator=(const Inquiry&) = delete;
  // Not waited for: on a hung file system it may never die.
  ~Inquiry() { kill(pid_, SIGKILL); }

  std::string answers(Nanos deadline) const {
    std::string text;
    std::array<char, 4096> buffer;
    pollfd source{pipe_.read.get(), POLLIN};
    while (text.size() < kLongestAnswer &&
           poll(&source, 1,
                static_cast<int>(std::max<Nanos>(deadline - now(), 0) / kMillisecond)) == 1) {
      const ssize_t size = read(source.fd, buffer.data(), buffer.size());
      if (size <= 0) break;
      text.append(buffer.data(), size);
    }
    return text;
  }

 private:
  Pipe pipe_;
  int pid_;
};

model::HostUsage read_own_host() {
  model::HostUsage usage = probe::read_host_usage("", probe::allowed_cpus(0));
  probe::add_limits(probe::cgroup_folders("", getpid(), "cpu"),
                    probe::cgroup_folders("", getpid(), "memory"), usage);
  probe::read_shared_memory("", usage);
  return usage;
}

}  // namespace

Checks check_machine(const std::optional<std::string>& data) {
  const Nanos deadline = now() + kAllowance;
  std::optional<Inquiry> storage;
  if (data) storage.emplace([&] { measure_storage(*data); });
  // Before Python is started, which is load of our own.
  probe::GpuWatcher gpus;
  const model::HostUsage earlier = read_own_host();
  sleep_for(kLoadWindow);
  const model::HostUsage later = read_own_host();
  const bool may_have_gpus =
      !gpus.inventory() || !gpus.inventory().value_or(probe::GpuInventory{}).gpus.empty();
  const Inquiry python([&] { ask_python(may_have_gpus); });

  const std::optional<probe::GpuInventory> inventory = gpus.inventory(deadline - now());
  const double cores = std::min<double>(later.allowed_cpus.value_or(1),
                                        later.quota_millicores.value_or(1 << 30) / 1000.0);
  Checks all = check_gpus(inventory, gpus.take_readings());
  for (const Checks& more :
       {check_frameworks(python.answers(deadline), inventory), check_host(earlier, later),
        storage && data ? check_storage(*data, storage->answers(deadline), later.available_bytes)
                        : Checks{},
        check_environment(inventory, cores)}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

}  // namespace stoker::check

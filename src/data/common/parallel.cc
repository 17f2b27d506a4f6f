#include "data/common/parallel.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <system_error>
#include <vector>

#include "base/local_ranks.h"
#include "data/common/fail.h"

namespace stoker::data {

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

int reading_threads() { return std::clamp(usable_cores(), 8, 32); }

int default_loader_threads() {
  constexpr int kMostThreads = 8;
  const int ranks = std::max(stated_local_ranks().value_or(1), 1);
  const int share = static_cast<int>(std::thread::hardware_concurrency()) / ranks;
  return std::clamp(std::min(usable_cores(), share), 1, kMostThreads);
}

std::thread start_thread(std::function<void()> work) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGBUS, SIGSEGV, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  std::thread thread;
  std::string problem;
  try {
    thread = std::thread(std::move(work));
    pthread_setname_np(thread.native_handle(), "stoker-data");
  } catch (const std::system_error& error) {
    problem = error.what();
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!thread.joinable()) fail("cannot start a thread: {}", problem);
  return thread;
}

void for_each_index(std::size_t count, int threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t failed_index = count;
  std::exception_ptr failure;
  const auto take_turns = [&] {
    for (std::size_t index; (index = next++) < count;) {
      try {
        work(index);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (index > failed_index) return;
        failed_index = index;
        failure = std::current_exception();
      }
    }
  };
  std::vector<std::thread> helpers;
  try {
    while (helpers.size() + 1 < std::min<std::size_t>(threads, count))
      helpers.push_back(start_thread(take_turns));
  } catch (const Error&) {
    // Fewer threads do the same work.
  }
  take_turns();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace stoker::data

#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

namespace stoker::data {

// Does reads ahead of their use, on a few threads that mostly wait.
class Prefetcher {
 public:
  Prefetcher() = default;
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  // Nothing if work with this key is waiting already. If it fails, the read itself will say why.
  void post(std::uint64_t key, std::function<void()> work);

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::pair<std::uint64_t, std::function<void()>>> queue_;
  std::set<std::uint64_t> keys_;
  bool is_stopped_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace stoker::data

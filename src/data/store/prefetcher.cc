#include "data/store/prefetcher.h"

#include "data/common/parallel.h"

namespace stoker::data {

Prefetcher::~Prefetcher() {
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Prefetcher::post(std::uint64_t key, std::function<void()> work) {
  constexpr std::size_t kThreads = 8;
  constexpr std::size_t kMostWaiting = 4096;
  const std::lock_guard lock(mutex_);
  if (queue_.size() >= kMostWaiting || !keys_.insert(key).second) return;
  queue_.emplace_back(key, std::move(work));
  if (threads_.size() < std::min(kThreads, keys_.size()))
    threads_.push_back(start_thread([this] { run(); }));
  posted_.notify_one();
}

void Prefetcher::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    posted_.wait(lock, [&] { return is_stopped_ || !queue_.empty(); });
    if (is_stopped_) return;
    const auto [key, work] = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    try {
      work();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
    lock.lock();
    keys_.erase(key);
  }
}

}  // namespace stoker::data

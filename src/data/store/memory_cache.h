#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>

namespace stoker::data {

// Pieces that were costly to come by, such as inflated or decoded ones. The least recently used go
// first, but the last few stay however large they are.
class MemoryCache {
 public:
  using Bytes = std::shared_ptr<const std::string>;
  struct Made {
    std::string bytes;
    bool is_worth_keeping = true;
  };

  MemoryCache(std::uint64_t most_bytes, const std::atomic<std::size_t>& fewest_kept)
      : most_bytes_(most_bytes), fewest_kept_(fewest_kept) {}

  Bytes find(std::uint64_t key);
  // One thread makes it, while any others that want it wait.
  Bytes get(std::uint64_t key, const std::function<Made()>& make);
  void put(std::uint64_t key, const Bytes& bytes);

 private:
  using Entries = std::list<std::pair<std::uint64_t, Bytes>>;

  Bytes find_locked(std::uint64_t key);

  std::uint64_t most_bytes_;
  const std::atomic<std::size_t>& fewest_kept_;
  std::mutex mutex_;
  std::condition_variable made_;
  std::set<std::uint64_t> being_made_;
  Entries entries_;  // The latest first.
  std::unordered_map<std::uint64_t, Entries::iterator> places_;
  std::uint64_t bytes_ = 0;
};

}  // namespace stoker::data

#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "data/store/disk_cache.h"
#include "data/store/helper.h"
#include "data/store/memory_cache.h"
#include "data/store/prefetcher.h"

namespace stoker::data {

struct StoreOptions {
  std::string cache;  // Empty for the user's usual one.
  std::uint64_t cache_bytes = 10'000'000'000;
  std::uint64_t memory_bytes = 512 << 20;
  bool is_read_at_random = false;
  std::string python;  // Empty for the one beside this program.
  std::string helper_setup = "{}";
};

// What one source's files are reached through.
class Store {
 public:
  struct Services {
    MemoryCache memory;
    DiskCache disk;
    Helper helper;
    Prefetcher prefetcher;
    int process;
    ~Services() { helper.stop(); }
  };

  explicit Store(StoreOptions options = {});
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  const StoreOptions& options() const { return options_; }
  // A forked child gets its own, since it has none of the threads and must not share the helper.
  Services& services() const;

  // Of the pieces in memory, however large they are.
  void keep_at_least(std::size_t pieces) {
    fewest_kept_ = std::max<std::size_t>(fewest_kept_, pieces);
  }
  void expect_remote_bytes(std::uint64_t bytes) { remote_bytes_ += bytes; }
  bool cache_holds_all() const {
    return remote_bytes_ <= options_.cache_bytes - options_.cache_bytes / 10;
  }

 private:
  StoreOptions options_;
  std::atomic<std::uint64_t> remote_bytes_ = 0;
  std::atomic<std::size_t> fewest_kept_ = 4;
  mutable std::atomic<Services*> services_ = nullptr;
};

bool is_url(std::string_view path);

// The files that a path, a glob or a brace pattern such as part-{000..127}.tar names, in order.
// Throws if a glob matches nothing.
std::vector<std::string> expand_pattern(const std::string& pattern, const Store& store);

}  // namespace stoker::data

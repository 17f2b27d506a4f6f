#include "data/store/memory_cache.h"

namespace stoker::data {

MemoryCache::Bytes MemoryCache::find_locked(std::uint64_t key) {
  const auto place = places_.find(key);
  if (place == places_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, place->second);
  return entries_.front().second;
}

MemoryCache::Bytes MemoryCache::find(std::uint64_t key) {
  const std::lock_guard lock(mutex_);
  return find_locked(key);
}

void MemoryCache::put(std::uint64_t key, const Bytes& bytes) {
  const std::lock_guard lock(mutex_);
  if (find_locked(key)) return;
  places_[key] = entries_.emplace(entries_.begin(), key, bytes);
  for (bytes_ += bytes->size(); bytes_ > most_bytes_ && entries_.size() > fewest_kept_;
       entries_.pop_back()) {
    bytes_ -= entries_.back().second->size();
    places_.erase(entries_.back().first);
  }
}

MemoryCache::Bytes MemoryCache::get(std::uint64_t key, const std::function<Made()>& make) {
  std::unique_lock lock(mutex_);
  made_.wait(lock, [&] { return !being_made_.contains(key); });
  if (Bytes known = find_locked(key)) return known;
  being_made_.insert(key);
  lock.unlock();

  const std::shared_ptr<void> when_done(nullptr, [&](void*) {
    const std::lock_guard again(mutex_);
    being_made_.erase(key);
    made_.notify_all();
  });
  Made made = make();
  Bytes bytes = std::make_shared<const std::string>(std::move(made.bytes));
  if (made.is_worth_keeping) put(key, bytes);
  return bytes;
}

}  // namespace stoker::data

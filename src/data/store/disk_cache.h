#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/file.h"

namespace stoker::data {

// Files under one folder, bounded in size, which any number of processes share. It never fails:
// what cannot be stored is not, and what is damaged is missing.
class DiskCache {
 public:
  // Indexes are costly to make and small, and go last.
  enum class Sort { Piece, Index };

  DiskCache(const std::string& folder, std::uint64_t most_bytes);

  // Keeps other threads and processes from making the same entry, for as long as it is held.
  Fd reserve(std::uint64_t key) const;
  bool has(std::uint64_t key) const;
  std::optional<std::string> load(std::uint64_t key, Sort sort = Sort::Piece);
  bool read(std::uint64_t key, std::uint64_t offset, std::size_t size, char* into);
  bool store(std::uint64_t key, std::string_view bytes, Sort sort = Sort::Piece);

 private:
  std::string path_of(std::uint64_t key, Sort sort) const;
  Fd lock_byte(std::uint64_t place) const;
  std::uint64_t make_room(std::uint64_t wanted) const;

  std::string folder_;
  std::uint64_t most_bytes_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::uint64_t> verified_;  // The stamp that each file had.
};

// $XDG_CACHE_HOME, or else ~/.cache.
std::string default_cache_folder();

}  // namespace stoker::data

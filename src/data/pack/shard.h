#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/pack/codec.h"
#include "data/pack/description.h"
#include "data/pack/mapping.h"
#include "data/pack/number_table.h"
#include "data/store/object.h"

namespace stoker::data {

// Where a value lies in its shard, and what it is.
struct Entry {
  Layout layout;
  Codec codec;
  std::uint32_t checksum;
  std::uint64_t offset;
  std::uint64_t stored_size;
};

// Made by whichever thread wants it first. It takes no lock, which a fork could leave held.
template <typename Thing>
class Lazy {
 public:
  ~Lazy() { delete thing_.load(); }

  template <typename Make>
  Thing& get(const Make& make) const {
    Thing* known = thing_.load(std::memory_order_acquire);
    if (known != nullptr) return *known;
    std::unique_ptr<Thing> made = make();
    return thing_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  mutable std::atomic<Thing*> thing_ = nullptr;
};

// A shard's index, verified and in memory. Errors name the shard.
class Shard {
 public:
  Shard(std::string path, const ShardFooter& footer, const std::vector<FieldSummary>& fields,
        std::shared_ptr<const Object> remote = nullptr);

  const std::string& path() const { return path_; }
  // Of a row, or for one past the last, the end of the records.
  std::uint64_t record_offset(std::size_t row) const;
  // Of `count` rows from `first` on, which are known to lie in order.
  std::uint64_t records_end(std::size_t first, std::size_t count) const;
  void prefetch_row(std::size_t row) const { __builtin_prefetch(index_.row(row)); }
  // `fields` must ascend. The entries are known to lie within the record.
  void find(std::size_t row, std::span<const int> fields, Entry* entries) const;

  void verify(std::size_t row, int field, const Entry& entry, const char* stored) const;
  void verify_once(std::size_t row, int field, const Entry& entry, const char* stored) const {
    const std::size_t bit = row * fields_.size() + field;
    if ((verified_[bit / 64].load(std::memory_order_relaxed) >> bit % 64 & 1) != 0) return;
    verify(row, field, entry, stored);
    verified_[bit / 64].fetch_or(1ULL << bit % 64, std::memory_order_relaxed);
  }

  std::string_view unpack(const Entry& entry, const char* stored, Arena& scratch) const;

  // Null for a shard on a file system, which is mapped.
  const Object* remote() const { return remote_.get(); }
  const char* mapped() const;
  // Throws if the file was cut or became unreadable since it was mapped.
  void require_intact() const;

 private:
  void read_layout(const char* row, int field, Entry& entry) const;
  [[noreturn]] void refuse_entry() const;

  std::string path_;
  ShardFooter footer_;
  const std::vector<FieldSummary>& fields_;
  std::shared_ptr<const Object> remote_;
  NumberTable index_;
  mutable std::vector<std::atomic<std::uint64_t>> verified_;
  Lazy<Mapping> mapping_;
};

// Throws, with the cause alone, if the file is not of the size that the pack gives for it.
void require_size(std::uint64_t size, const ShardFooter& footer);

}  // namespace stoker::data

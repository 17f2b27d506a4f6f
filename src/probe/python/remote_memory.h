#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace stoker::probe::python {

using Address = std::uint64_t;

// Another process's memory, read without stopping it.
//
// A stack mostly lies in the same pages from one sample to the next. A snapshot fetches those in
// one system call, which is both cheaper and less likely to tear than following pointers one by
// one.
class RemoteMemory {
 public:
  explicit RemoteMemory(int pid) : pid_(pid) {}

  // Straight from the process. Sets errno on failure.
  bool read(Address address, void* out, std::size_t size) const;

  template <typename Value>
  std::optional<Value> read(Address address) const {
    Value value;
    return read(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
  }

  void take_snapshot();

  // From the snapshot, which is extended as needed.
  template <typename Value>
  std::optional<Value> peek(Address address) {
    if (address % sizeof(Value) != 0) return std::nullopt;
    const char* bytes = in_snapshot(address);
    if (bytes == nullptr) return std::nullopt;
    Value value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
  }

 private:
  static constexpr std::size_t kBlockBytes = 1024;

  struct Block {
    Address address = 0;
    int snapshots_unused = 0;
    std::unique_ptr<std::array<char, kBlockBytes>> bytes;
  };

  const char* in_snapshot(Address address);

  int pid_;
  std::vector<Block> blocks_;
};

}  // namespace stoker::probe::python

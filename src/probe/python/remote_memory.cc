#include "probe/python/remote_memory.h"

#include <sys/uio.h>

#include <algorithm>

namespace stoker::probe::python {
namespace {

constexpr std::size_t kMostBlocks = 128;
constexpr int kSnapshotsKeptUnused = 4;

}  // namespace

bool RemoteMemory::read(Address address, void* out, std::size_t size) const {
  const iovec local{out, size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  return process_vm_readv(pid_, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

void RemoteMemory::take_snapshot() {
  for (Block& block : blocks_) ++block.snapshots_unused;
  std::erase_if(blocks_, [](const Block& b) { return b.snapshots_unused > kSnapshotsKeptUnused; });
  if (blocks_.size() > kMostBlocks) blocks_.resize(kMostBlocks);
  if (blocks_.empty()) return;
  std::sort(blocks_.begin(), blocks_.end(),
            [](const Block& a, const Block& b) { return a.address < b.address; });

  std::array<iovec, kMostBlocks> local;
  std::array<iovec, kMostBlocks> remote;
  std::size_t ranges = 0;
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    local[i] = {blocks_[i].bytes->data(), kBlockBytes};
    if (i > 0 && blocks_[i].address == blocks_[i - 1].address + kBlockBytes) {
      remote[ranges - 1].iov_len += kBlockBytes;
    } else {
      remote[ranges++] = {reinterpret_cast<void*>(blocks_[i].address), kBlockBytes};
    }
  }
  // The read stops at the first block that is no longer mapped.
  const ssize_t size =
      process_vm_readv(pid_, local.data(), blocks_.size(), remote.data(), ranges, 0);
  blocks_.resize(std::max<ssize_t>(size, 0) / kBlockBytes);
}

const char* RemoteMemory::in_snapshot(Address address) {
  const Address offset = address % kBlockBytes;
  auto block = std::find_if(blocks_.begin(), blocks_.end(),
                            [&](const Block& b) { return b.address == address - offset; });
  if (block == blocks_.end()) {
    Block fresh{address - offset, 0, std::make_unique<std::array<char, kBlockBytes>>()};
    if (!read(fresh.address, fresh.bytes->data(), kBlockBytes)) return nullptr;
    block = blocks_.insert(blocks_.end(), std::move(fresh));
  }
  block->snapshots_unused = 0;
  return block->bytes->data() + offset;
}

}  // namespace stoker::probe::python

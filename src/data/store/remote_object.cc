#include <unistd.h>
#include <algorithm>
#include <bit>

#include "base/clock.h"
#include "data/common/bytes.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/common/url_text.h"
#include "data/formats/json.h"
#include "data/store/object.h"

namespace stoker::data {
namespace {

struct Piece {
  std::uint64_t key = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  bool goes_to_disk = true;
  bool stays_in_memory = false;
};

// It may outlive the object, as a prefetch can.
MemoryCache::Bytes fetch_piece(Store::Services& services, const std::string& object,
                               const Piece& piece) {
  return services.memory.get(piece.key, [&]() -> MemoryCache::Made {
    const Fd reserved = piece.goes_to_disk ? services.disk.reserve(piece.key) : Fd();
    if (auto stored = piece.goes_to_disk ? services.disk.load(piece.key) : std::nullopt;
        stored && stored->size() == piece.size)
      return {std::move(*stored), piece.stays_in_memory};
    std::string bytes = services.helper.ask(
        fmt::format(R"(["read", {}, {}, {}])", object, piece.offset, piece.size));
    if (bytes.size() != piece.size) fail("is cut short");
    const bool is_stored = piece.goes_to_disk && services.disk.store(piece.key, bytes);
    return {std::move(bytes), piece.stays_in_memory || !is_stored};
  });
}

class RemoteObject final : public Object {
 public:
  RemoteObject(const std::string& url, std::shared_ptr<Store> store) : store_(std::move(store)) {
    constexpr std::uint64_t kChunksInCache = 32;
    const Json facts =
        parse_json(store_->services().helper.ask(R"(["stat", )" + json_string(url) + "]"));
    path = url;
    name = without_keys(url);
    size = facts["size"].count();
    version = facts["version"].string();
    // If the server names no version, nothing that an earlier run fetched can be trusted.
    identity = checksum(facts["place"].string() + version,
                        version.empty() ? now(CLOCK_REALTIME) + getpid() : size);
    arguments_ = fmt::format("{}, {}, {}", json_string(url), size, json_string(version));
    chunk_bytes_ = std::clamp<std::uint64_t>(
        std::bit_floor(store_->options().cache_bytes / kChunksInCache), 256 << 10, 4 << 20);
  }

  void read(std::uint64_t offset, std::size_t count, char* into, Access access) const override {
    if (count > size || offset > size - count) fail("is cut short");
    Store::Services& services = store_->services();
    const std::vector<Piece> pieces = pieces_of(offset, count, access);
    if (pieces.size() > 1) expect(offset, count, access);
    for (const Piece& piece : pieces) {
      const std::uint64_t first = std::max(offset, piece.offset);
      const std::uint64_t part = std::min(offset + count, piece.offset + piece.size) - first;
      char* const out = into + (first - offset);
      MemoryCache::Bytes bytes = services.memory.find(piece.key);
      if (!bytes && piece.goes_to_disk &&
          services.disk.read(piece.key, first - piece.offset, part, out))
        continue;
      if (!bytes) bytes = fetch_piece(services, arguments_, piece);
      bytes->copy(out, part, first - piece.offset);
    }
  }

  void expect(std::uint64_t offset, std::size_t count, Access access) const override {
    if (offset >= size) return;
    Store::Services& services = store_->services();
    for (const Piece& piece :
         pieces_of(offset, std::min<std::uint64_t>(count, size - offset), access)) {
      if (services.memory.find(piece.key) || services.disk.has(piece.key)) continue;
      services.prefetcher.post(piece.key, [&services, object = arguments_, piece] {
        fetch_piece(services, object, piece);
      });
    }
  }

 private:
  std::uint64_t key_of(std::uint64_t offset, std::uint64_t count) const {
    return checksum(bytes_of(std::array{offset, count}), identity);
  }

  std::vector<Piece> pieces_of(std::uint64_t offset, std::uint64_t count, Access access) const {
    const bool fits = store_->cache_holds_all();
    // A chunk would be gone again before its next sample was wanted.
    if (!fits && access == Access::Sample && store_->options().is_read_at_random)
      return {{key_of(offset, count), offset, count, false, true}};
    std::vector<Piece> pieces;
    for (std::uint64_t start = offset / chunk_bytes_ * chunk_bytes_; start < offset + count;
         start += chunk_bytes_) {
      const std::uint64_t length = std::min(chunk_bytes_, size - start);
      pieces.push_back(
          {key_of(start, length), start, length, true, !fits && access == Access::Sample});
    }
    return pieces;
  }

  std::shared_ptr<Store> store_;
  std::string arguments_;
  std::uint64_t chunk_bytes_;
};

}  // namespace

std::shared_ptr<const Object> open_remote_object(const std::string& url,
                                                 const std::shared_ptr<Store>& store) {
  return std::make_shared<RemoteObject>(url, store);
}

}  // namespace stoker::data

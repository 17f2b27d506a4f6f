#include "data/store/disk_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <algorithm>

#include "base/error.h"
#include "data/common/checksum.h"
#include "data/common/file_stamp.h"
#include "data/common/files.h"

namespace stoker::data {
namespace {

// Each file ends in the checksum of the rest. It is not synced, so a crash can leave it wrong.
constexpr std::size_t kTrailer = sizeof(std::uint64_t);
// The job's checkpoints may be on this disk too.
constexpr std::uint64_t kMostBytesLeftFree = 1 << 30;

std::uint64_t stamp_of_open(int fd) {
  struct stat status {};
  fstat(fd, &status);
  return checksum(bytes_of(status.st_mtim), status.st_ino);
}

bool has_room(const std::string& folder, std::uint64_t bytes) {
  struct statvfs space {};
  if (statvfs(folder.c_str(), &space) != 0) return false;
  const std::uint64_t reserve =
      std::min<std::uint64_t>(kMostBytesLeftFree, space.f_blocks * space.f_frsize / 50);
  return space.f_blocks == 0 || space.f_bavail * space.f_frsize >= bytes + reserve;
}

}  // namespace

std::string default_cache_folder() {
  if (const char* folder = std::getenv("XDG_CACHE_HOME"); folder != nullptr && *folder == '/')
    return folder;
  const char* home = std::getenv("HOME");
  return std::string(home == nullptr ? "/nonexistent" : home) + "/.cache";
}

// One folder for each user, since the data may be private.
DiskCache::DiskCache(const std::string& folder, std::uint64_t most_bytes)
    : folder_(fmt::format("{}/stoker-cache-{}", folder, getuid())), most_bytes_(most_bytes) {}

std::string DiskCache::path_of(std::uint64_t key, Sort sort) const {
  return fmt::format("{}/{:016x}.{}", folder_, key, sort == Sort::Index ? "index" : "piece");
}

Fd DiskCache::lock_byte(std::uint64_t place) const try {
  if (!exists(folder_)) {
    make_folders(parent_folder(folder_));
    mkdir(folder_.c_str(), 0700);
  }
  struct stat owner {};
  if (lstat(folder_.c_str(), &owner) != 0 || owner.st_uid != getuid()) return {};
  Fd file(open((folder_ + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  flock range{
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(place), .l_len = 1};
  while (file && fcntl(file.get(), F_OFD_SETLKW, &range) != 0 && errno == EINTR) continue;
  return file;
} catch (const Error&) {
  return {};
}

// Byte 0 guards the count of bytes, which the lock file holds.
Fd DiskCache::reserve(std::uint64_t key) const { return lock_byte(1 + (key >> 2)); }

bool DiskCache::has(std::uint64_t key) const { return exists(path_of(key, Sort::Piece)); }

std::optional<std::string> DiskCache::load(std::uint64_t key, Sort sort) try {
  const std::string path = path_of(key, sort);
  const InputFile file(path);
  struct stat owner {};
  if (fstat(file.fd(), &owner) != 0 || owner.st_uid != getuid()) return std::nullopt;
  const std::uint64_t stamp = stamp_of_open(file.fd());
  std::string bytes(std::clamp<std::uint64_t>(file.size(), kTrailer, kLargestValue), '\0');
  file.read(0, std::min<std::uint64_t>(bytes.size(), file.size()), bytes.data());
  const auto trailer = data::load<std::uint64_t>(&bytes[bytes.size() - kTrailer]);
  bytes.resize(bytes.size() - kTrailer);
  if (trailer != checksum(bytes, key)) {
    unlink(path.c_str());
    return std::nullopt;
  }
  const std::lock_guard lock(mutex_);
  verified_[key] = stamp;
  return bytes;
} catch (const Error&) {
  return std::nullopt;
}

bool DiskCache::read(std::uint64_t key, std::uint64_t offset, std::size_t size, char* into) try {
  if (Fd fd = open_for_reading(path_of(key, Sort::Piece))) {
    const InputFile file(std::move(fd));
    const std::uint64_t stamp = stamp_of_open(file.fd());
    if (std::unique_lock lock(mutex_); verified_[key] == stamp) {
      lock.unlock();
      file.read(offset, size, into);
      return true;
    }
    const std::optional<std::string> whole = load(key);
    return whole && offset + size <= whole->size() && whole->copy(into, size, offset) == size;
  }
  return false;
} catch (const Error&) {
  return false;
}

// Gives the bytes that are left. It frees more than it must, so that it is seldom called.
std::uint64_t DiskCache::make_room(std::uint64_t wanted) const {
  std::vector<std::tuple<bool, Nanos, std::uint64_t, std::string>> files;
  std::uint64_t used = 0;
  for (const std::string& name : list_folder(folder_)) {
    if (!name.ends_with(".piece") && !name.ends_with(".index")) continue;
    const FileStamp stamp = stamp_of(folder_ + "/" + name);
    files.emplace_back(name.ends_with(".index"), stamp.status_changed, stamp.copied.size, name);
    used += stamp.copied.size;
  }
  if (used + wanted <= most_bytes_) return used;
  std::ranges::sort(files);
  for (const auto& [is_index, time, size, name] : files) {
    if (used + wanted <= (is_index ? most_bytes_ : most_bytes_ - most_bytes_ / 10)) break;
    if (unlink((folder_ + "/" + name).c_str()) == 0) used -= size;
  }
  return used;
}

bool DiskCache::store(std::uint64_t key, std::string_view bytes, Sort sort) try {
  const std::uint64_t size = bytes.size() + kTrailer;
  if (size + kTrailer > most_bytes_ || !lock_byte(0) || !has_room(folder_, size)) return false;
  NewFile file(path_of(key, sort), folder_);
  file.write(bytes);
  file.write(bytes_of(checksum(bytes, key)));

  const Fd count = lock_byte(0);
  std::uint64_t used = 0;
  if (pread(count.get(), &used, sizeof used, 0) != sizeof used ||
      used + size + kTrailer > most_bytes_)
    used = make_room(size + kTrailer);
  used += size;
  if (pwrite(count.get(), &used, sizeof used, 0) != sizeof used) return false;
  if (!file.publish()) return true;
  const std::lock_guard lock(mutex_);
  verified_[key] = stamp_of_open(file.fd());
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace stoker::data

#include "data/inspect/storage.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "base/clock.h"
#include "data/common/fail.h"
#include "data/common/files.h"
#include "data/common/parallel.h"
#include "data/common/random.h"

namespace stoker::data {
namespace {

constexpr std::size_t kDirectAlignment = 4096;
constexpr std::size_t kDirectPiece = 4 << 20;
constexpr std::size_t kLargeFile = 16 * kDirectPiece;
constexpr Nanos kProbeTime = kSecond / 2;
constexpr int kRequestsInFlight = 16;

class DirectBuffer {
 public:
  char* get() const { return memory_.get(); }

 private:
  std::unique_ptr<char, void (*)(void*)> memory_{
      static_cast<char*>(std::aligned_alloc(kDirectAlignment, kDirectPiece)), std::free};
};

std::size_t read_direct(int fd, std::uint64_t offset, std::size_t size) {
  thread_local const DirectBuffer buffer;
  size = std::min(kDirectPiece, divide_up(size, kDirectAlignment) * kDirectAlignment);
  const ssize_t got = pread(fd, buffer.get(), size, static_cast<off_t>(offset));
  if (got < 0) throw system_error("reading past the cache failed");
  return got;
}

InputFile open_direct(const std::string& path) {
  Fd fd(open(path.c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC));
  if (!fd) throw system_error("this file system cannot be read past the cache");
  return InputFile(std::move(fd));
}

struct Reading {
  double count = 0;
  double bytes = 0;
  double seconds = 0;
};

// Stops when the time is up. `read` returns the bytes that it read.
template <typename Read>
Reading time_reads(std::size_t count, int threads, const Read& read) {
  std::atomic<std::uint64_t> done = 0;
  std::atomic<std::uint64_t> bytes = 0;
  const Nanos start = now();
  for_each_index(count, threads, [&](std::size_t index) {
    if (index > 0 && now() > start + kProbeTime) return;
    bytes += read(index);
    ++done;
  });
  return {1.0 * done, 1.0 * bytes, to_seconds(now() - start)};
}

Reading read_whole_files(std::span<const std::string> files, int threads) {
  return time_reads(files.size(), threads, [&](std::size_t index) {
    const InputFile file = open_direct(files[index]);
    const std::uint64_t size = std::min<std::uint64_t>(file.size(), kLargeFile);
    for (std::uint64_t at = 0; at < size; at += kDirectPiece) read_direct(file.fd(), at, size - at);
    return size;
  });
}

double read_in_sequence(int fd, std::uint64_t size) {
  // A second thread keeps a request waiting, as the kernel's read-ahead does.
  const Reading reading = time_reads(size / kDirectPiece, 2, [&](std::size_t piece) {
    return read_direct(fd, piece * kDirectPiece, kDirectPiece);
  });
  return reading.bytes / reading.seconds;
}

// The file has no name, so the folder does not change and nothing can be left behind.
std::optional<double> read_a_new_file(const std::string& folder, const struct statfs& disk) {
  if (disk.f_bavail * disk.f_bsize < 16 * kLargeFile) return std::nullopt;
  const Fd file(open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_DIRECT | O_CLOEXEC, 0600));
  if (!file) return std::nullopt;
  const DirectBuffer noise;  // Zeros might be compressed away.
  Random random(0);
  std::uint64_t size = 0;
  for (const Nanos start = now(); size < 2 * kLargeFile && now() < start + 2 * kProbeTime;) {
    std::generate_n(reinterpret_cast<std::uint64_t*>(noise.get()), kDirectPiece / 8,
                    [&] { return random.next(); });
    if (!write_all(file.get(), {noise.get(), kDirectPiece})) return std::nullopt;
    size += kDirectPiece;
  }
  fdatasync(file.get());
  return read_in_sequence(file.get(), size);
}

long blocks_read() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_inblock;
}

StorageSpeed time_storage(std::vector<std::string> files, const struct statfs& disk) {
  Random(0).shuffle(std::span(files));
  std::optional<InputFile> large;
  for (const std::string& path : files) {
    InputFile file = open_direct(path);
    // Otherwise reading a file that was just written would have to write it out first.
    sync_file_range(
        file.fd(), 0, 0,
        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
    if (file.size() >= kLargeFile) large = std::move(file);
  }
  const long blocks_before = blocks_read();
  // Each file is read once, since a drive has a cache of its own.
  const std::size_t alone = divide_up(files.size(), 8);
  const Reading single = read_whole_files(std::span(files).first(alone), 1);
  const Reading many = read_whole_files(std::span(files).subspan(alone < files.size() ? alone : 0),
                                        kRequestsInFlight);
  if (blocks_read() == blocks_before)
    fail("this file system shows no sign of reading past its own cache");
  return {.files_per_s = many.count / many.seconds,
          .seconds_per_file = single.seconds / single.count,
          .bytes_per_file = many.bytes / many.count,
          .sequential_bytes_per_s = large ? read_in_sequence(large->fd(), large->size())
                                          : read_a_new_file(parent_folder(files[0]), disk)};
}

}  // namespace

double StorageSpeed::bytes_per_s() const {
  return std::max(sequential_bytes_per_s.value_or(0), files_per_s * bytes_per_file);
}

double StorageSpeed::seconds_per_request() const {
  return std::max(0.0, 1 / files_per_s - bytes_per_file / bytes_per_s());
}

Storage measure_storage(const std::vector<std::string>& files) {
  struct statfs disk {};
  statfs(files.at(0).c_str(), &disk);
  if (disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC)
    return {.is_memory = true, .why_not_measured = "the files are on a file system in memory"};
  try {
    return {.speed = time_storage(files, disk)};
  } catch (const Error& error) {
    return {.why_not_measured = error.what()};
  }
}

}  // namespace stoker::data

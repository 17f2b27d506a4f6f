#include "recording/snapshot.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "base/clock.h"
#include "base/error.h"

namespace stoker::recording {
namespace {

constexpr std::int64_t kLargestFile = 1 << 30;
constexpr Nanos kPatienceForWriter = 30 * kSecond;
// From "The lock-byte page" in SQLite's file format.
constexpr off_t kSharedLockStart = (1 << 30) + 2;
constexpr off_t kSharedLockBytes = 510;

// No transaction can touch the file without changing one of these: its pages are copied to the
// journal before they are written, and its commit counts up in the header.
struct FileState {
  std::string header;
  std::string journal;
  std::int64_t size = 0;

  bool operator==(const FileState&) const = default;
};

// Opens the file afresh, which is what makes NFS look at the server's copy.
FileState state_of(const std::string& path, const std::string& journal) {
  const Fd file = open_for_reading(path);
  std::array<char, 100> buffer;
  FileState state{std::string(reread(file, buffer)), read_file(journal, kLargestFile).value_or("")};
  // A commit between those two readings would otherwise show in neither.
  state.header += reread(file, buffer);
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) throw system_error(path);
  state.size = status.st_size;
  return state;
}

std::vector<char> first_bytes_of(const std::string& path, const Fd& file, std::int64_t size) {
  if (size > kLargestFile) throw Error(path + ": over 1 GB, which is too large for a recording");
  std::vector<char> bytes(size);
  for (std::int64_t done = 0; done < size;) {
    const ssize_t count = pread(file.get(), bytes.data() + done, size - done, done);
    if (count < 0 && errno != EINTR) throw system_error(path);
    if (count == 0) break;
    if (count > 0) done += count;
  }
  return bytes;
}

}  // namespace

Snapshot take_snapshot(const std::string& path) {
  std::error_code ignored;
  const std::string journal = std::filesystem::canonical(path, ignored).string() + "-journal";
  for (const Nanos deadline = now() + kPatienceForWriter; now() < deadline;) {
    const Fd file = open_for_reading(path);
    // Where locks work, the writer puts off its next commit, so that a slow copy can finish.
    ask_for_shared_lock(file);
    FileState before = state_of(path, journal);
    std::vector<char> database = first_bytes_of(path, file, before.size);
    if (state_of(path, journal) == before) return {std::move(database), std::move(before.journal)};
    sleep_for(10 * kMillisecond);
  }
  throw Error(path + ": it changes faster than it can be read; try again when the job has ended");
}

bool ask_for_shared_lock(const Fd& file) {
  struct flock range {};
  range.l_type = F_RDLCK;
  range.l_start = kSharedLockStart;
  range.l_len = kSharedLockBytes;
  return fcntl(file.get(), F_OFD_SETLK, &range) == 0 || errno == EAGAIN || errno == EACCES;
}

}  // namespace stoker::recording

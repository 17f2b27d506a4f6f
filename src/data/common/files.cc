#include "data/common/files.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/text.h"
#include "base/units.h"
#include "data/common/fail.h"

namespace stoker::data {

InputFile::InputFile(Fd fd) : fd_(std::move(fd)) {
  struct stat status {};
  if (!fd_ || fstat(fd_.get(), &status) != 0) throw Error(std::strerror(errno));
  if (!S_ISREG(status.st_mode)) fail("is not a regular file");
  size_ = status.st_size;
}

void InputFile::read(std::uint64_t offset, std::size_t size, char* into) const {
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = pread(fd_.get(), into + done, size - done, offset + done);
    if (got == 0) fail("is cut short");
    if (got < 0 && errno != EINTR) throw Error(std::strerror(errno));
    if (got > 0) done += got;
  }
}

std::string_view InputFile::read(std::uint64_t offset, std::uint64_t size, Arena& arena) const {
  if (offset > size_ || size > size_ - offset) fail("is cut short");
  if (size > kLargestValue) fail("is larger than the limit of {}", format_bytes(kLargestValue));
  char* into = arena.take(size);
  read(offset, size, into);
  return {into, size};
}

NewFile::NewFile(std::string path, const std::string& draft_folder) : path_(std::move(path)) {
  if (exists("/proc/self/fd"))
    fd_ = Fd(open(draft_folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  if (fd_) return;
  std::uint64_t unique = 0;
  if (getrandom(&unique, sizeof unique, 0) < 0) throw system_error(path_);
  draft_ = fmt::format("{}/.stoker-draft-{:016x}", draft_folder, unique);
  fd_ = Fd(open(draft_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
  if (!fd_) throw system_error(path_);
}

NewFile::~NewFile() {
  fd_.close();
  if (!draft_.empty()) unlink(draft_.c_str());
}

void NewFile::write(std::string_view bytes) {
  if (!write_all(fd_.get(), bytes)) throw system_error(path_);
}

void NewFile::sync() {
  if (fsync(fd_.get()) != 0 && errno != EINVAL) throw system_error(path_);
}

InputFile NewFile::read_back() const { return InputFile(Fd(fcntl(fd_.get(), F_DUPFD_CLOEXEC, 0))); }

bool NewFile::publish() {
  const std::string from = draft_.empty() ? fmt::format("/proc/self/fd/{}", fd_.get()) : draft_;
  // A network file system may report a failed write only when a descriptor is closed.
  if (!draft_.empty() && close(dup(fd_.get())) != 0) throw system_error(path_);
  if (linkat(AT_FDCWD, from.c_str(), AT_FDCWD, path_.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  const int cause = errno;
  if (cause == EEXIST || exists(path_)) return false;
  errno = cause;
  // Some file systems have no hard links.
  if (draft_.empty() || rename(draft_.c_str(), path_.c_str()) != 0) throw system_error(path_);
  return true;
}

std::string parent_folder(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string resolved_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  if (real) return real.get();
  if (path == "." || path == "/") throw system_error(path);
  std::string parent = resolved_path(parent_folder(path));
  const std::string_view name = file_name(path);
  if (name.empty() || name == ".") return parent;
  if (name == "..") return parent_folder(parent);
  return fmt::format("{}/{}", parent == "/" ? "" : parent, name);
}

void require_outside(const std::string& output, const std::string& source) {
  if (is_folder(source) && (resolved_path(output) + "/").starts_with(resolved_path(source) + "/"))
    fail("{} is inside the source {}, which is never changed; write it elsewhere", output, source);
}

}  // namespace stoker::data

#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include "base/error.h"

namespace stoker {

Fd& Fd::operator=(Fd&& other) noexcept {
  std::swap(fd_, other.fd_);
  return *this;
}

void Fd::close() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd open_for_reading(const std::string& path) {
  return Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

std::string_view reread(const Fd& file, std::span<char> buffer) {
  const ssize_t size = pread(file.get(), buffer.data(), buffer.size(), 0);
  return {buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  const Fd file = open_for_reading(path);
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  std::string text;
  std::array<char, 16384> buffer;
  while (text.size() <= limit) {
    const ssize_t size = read(file.get(), buffer.data(), buffer.size());
    if (size == 0) return text;
    if (size > 0) text.append(buffer.data(), size);
    if (size < 0 && errno != EINTR) break;
  }
  return std::nullopt;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = write(fd, bytes.data(), bytes.size());
    if (size < 0 && errno != EINTR) return false;
    if (size > 0) bytes.remove_prefix(size);
  }
  return true;
}

void write_new_file(const std::string& path, std::string_view bytes) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) throw system_error(path);
  if (write_all(file.get(), bytes)) return;
  const int cause = errno;
  unlink(path.c_str());
  errno = cause;
  throw system_error(path);
}

void write_output(const std::string& path, std::string_view bytes, std::string_view own_mark) {
  struct stat status {};
  if (path != "-" && stat(path.c_str(), &status) != 0) return write_new_file(path, bytes);
  if (path == "-" || !S_ISREG(status.st_mode) || status.st_size == 0) {
    const Fd file(path == "-" ? dup(STDOUT_FILENO)
                              : open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
    if (!file || !write_all(file.get(), bytes)) throw system_error(path);
    return;
  }
  std::string head(own_mark.size(), '\0');
  if (own_mark.empty() || reread(open_for_reading(path), head) != own_mark)
    throw Error(path + ": exists, and Stoker will not overwrite it; choose another name");
  const std::string draft = path + ".new-" + std::to_string(getpid());
  write_new_file(draft, bytes);
  if (rename(draft.c_str(), path.c_str()) == 0) return;
  const Error error = system_error(path);
  unlink(draft.c_str());
  throw Error(error.what());
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return names;
  while (const dirent* entry = readdir(folder)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(folder);
  std::sort(names.begin(), names.end());
  return names;
}

std::string read_link(const std::string& path) {
  std::array<char, 4096> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return {target.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

void make_folders(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string prefix = path.substr(0, end);
    if (mkdir(prefix.c_str(), 0777) == 0) continue;
    const int cause = errno;
    if (is_folder(prefix)) continue;
    errno = cause == EEXIST ? ENOTDIR : cause;
    throw system_error(prefix);
  }
}

}  // namespace stoker

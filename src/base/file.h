#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace stoker {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

Pipe make_pipe();

// Never blocks on a FIFO. The result is empty on failure, with errno set.
Fd open_for_reading(const std::string& path);

// Reads a /proc file afresh through a descriptor that is kept open. Empty on failure.
std::string_view reread(const Fd& file, std::span<char> buffer);

// Nothing if the file cannot be read, is not a regular file, or is longer than `limit`.
std::optional<std::string> read_file(const std::string& path, std::size_t limit = 16 << 20);

bool write_all(int fd, std::string_view bytes);

// Throws if `path` exists. A failed write leaves nothing behind.
void write_new_file(const std::string& path, std::string_view bytes);

// Writes an output that the user named. A file that is there already is replaced only if it is
// empty or starts with `own_mark`, as one that Stoker wrote does. "-" is standard output.
void write_output(const std::string& path, std::string_view bytes, std::string_view own_mark);

// Sorted names, without "." and "..". Empty if the folder cannot be read.
std::vector<std::string> list_folder(const std::string& path);

// Empty on failure.
std::string read_link(const std::string& path);
bool exists(const std::string& path);
bool is_folder(const std::string& path);
void make_folders(const std::string& path);

}  // namespace stoker

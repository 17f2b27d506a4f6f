#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.h"
#include "data/common/bytes.h"

namespace stoker::data {

// A regular file, open for reading. Its errors give the cause alone: see `about`.
class InputFile {
 public:
  explicit InputFile(const std::string& path) : InputFile(open_for_reading(path)) {}
  explicit InputFile(Fd fd);

  int fd() const { return fd_.get(); }
  std::uint64_t size() const { return size_; }

  void read(std::uint64_t offset, std::size_t size, char* into) const;
  std::string_view read(std::uint64_t offset, std::uint64_t size, Arena& arena) const;
  std::string_view read_all(Arena& arena) const { return read(0, size_, arena); }

 private:
  Fd fd_;
  std::uint64_t size_ = 0;
};

// A file that has no name of its own until it is whole, so that a crash leaves no half of it.
class NewFile {
 public:
  // `draft_folder` must be on the same file system as `path`.
  NewFile(std::string path, const std::string& draft_folder);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  int fd() const { return fd_.get(); }
  void write(std::string_view bytes);
  void sync();
  InputFile read_back() const;
  // False if something has that name already. It is never replaced.
  bool publish();

 private:
  std::string path_;
  std::string draft_;  // Empty where the file system allows files with no name.
  Fd fd_;
};

std::string parent_folder(std::string_view path);
// Absolute, with links resolved as far as the path exists.
std::string resolved_path(const std::string& path);
// Throws if `output` is the folder `source`, or lies in it.
void require_outside(const std::string& output, const std::string& source);

}  // namespace stoker::data

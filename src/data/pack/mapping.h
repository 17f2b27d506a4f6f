#pragma once

#include <cstddef>

#include "data/common/files.h"

namespace stoker::data {

// A file mapped for reading. Touching a page that the file has lost, or that its disk cannot read,
// would end the process with SIGBUS. Here the whole mapping turns to zeros instead, so a reader
// must ask afterwards whether it still ends as it should.
class Mapping {
 public:
  explicit Mapping(const InputFile& file);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  const char* data() const { return data_; }
  std::size_t size() const { return size_; }

  // Call it before a round of reading: PyTorch's workers and faulthandler install handlers of
  // their own. Faults that are not ours are passed to the handler that was displaced.
  static void guard();

  // Starts to read a range from the disk, without waiting for it.
  static void read_ahead(const char* start, std::size_t size);

 private:
  char* data_;
  std::size_t size_;
  struct GuardedRange* range_;
};

}  // namespace stoker::data

#pragma once

#include <functional>

#include "base/clock.h"
#include "base/file.h"

namespace stoker {

// Work that may hang, done in a child process, and what it prints before a deadline.
class Inquiry {
 public:
  explicit Inquiry(const std::function<void()>& work);
  Inquiry(const Inquiry&) = delete;
  Inquiry& operator=(const Inquiry&) = delete;
  ~Inquiry();

  std::string answers(Nanos deadline) const;

 private:
  Pipe pipe_;
  int pid_;
};

}  // namespace stoker

#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace stoker::data {

// One line on standard error, safe for a terminal.
void tell(std::string_view message);

// This process's place among those that torchrun, srun or mpirun started; otherwise 0.
int launcher_rank();

// Shows how far a long job is: one changing line on a terminal, a line now and then in a log.
class Progress {
 public:
  Progress(std::string verb, std::string noun, std::uint64_t total, bool shown);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Any thread may call these. Work found already done does not count towards the speed.
  void add(std::uint64_t count);
  void add_found_done(std::uint64_t count) { found_done_ += count; }

 private:
  std::string verb_;
  std::string noun_;
  std::uint64_t total_;
  bool shown_;
  bool on_terminal_;
  Nanos started_ = now();
  std::atomic<Nanos> next_showing_;
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<std::uint64_t> found_done_ = 0;
};

}  // namespace stoker::data

#pragma once

#include <array>
#include <map>

#include "model/result/machine.h"

namespace stoker::probe {

class DiskWatcher {
 public:
  explicit DiskWatcher(std::string root = "") : root_(std::move(root)) {}

  // Since the last call, of whole disks that have ever been used, busiest first.
  std::vector<model::DiskLoad> read(Nanos time);

 private:
  std::string root_;
  Nanos last_ = 0;
  std::map<std::string, std::array<std::int64_t, 10>, std::less<>> counters_;
};

}  // namespace stoker::probe

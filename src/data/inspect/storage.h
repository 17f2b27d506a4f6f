#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stoker::data {

// Measured past the page cache, with O_DIRECT, so that nothing is evicted from it.
struct StorageSpeed {
  // Reading the data set's own files, whole and in random order.
  double files_per_s = 0;       // Many at a time.
  double seconds_per_file = 0;  // One at a time.
  double bytes_per_file = 0;
  // Absent if there was no large file to read, and no room or right to make one.
  std::optional<double> sequential_bytes_per_s;

  // The cost of a request beyond that of its bytes, and a bandwidth that is at least reached.
  double seconds_per_request() const;
  double bytes_per_s() const;
};

struct Storage {
  std::optional<StorageSpeed> speed;
  bool is_memory = false;
  std::string why_not_measured;
};

Storage measure_storage(const std::vector<std::string>& files);

}  // namespace stoker::data

#pragma once

#include <sys/resource.h>

#include <algorithm>

namespace stoker::data {

// Reading sample by sample gives a disk one request at a time, and it is fast only with many.
// Asking for a whole batch first gives it those, but is wasted work once the data is in memory.
class DiskWatch {
 public:
  // Whether this thread went to the disk in its last few batches. Ask once a batch.
  bool is_being_read() {
    constexpr int kBatchesToRemember = 4;
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    const long reads = usage.ru_majflt + usage.ru_inblock;
    batches_left_ = reads != reads_ ? kBatchesToRemember : std::max(0, batches_left_ - 1);
    reads_ = reads;
    return batches_left_ > 0;
  }

  bool was_being_read() const { return batches_left_ > 0; }

 private:
  long reads_ = 0;
  int batches_left_ = 2;
};

}  // namespace stoker::data

#pragma once

#include <deque>
#include <vector>

#include "recording/database.h"

namespace stoker::recording {

// Keeps a recording to its latest rows, by deleting the oldest stretch as each new one fills.
class Thinner {
 public:
  explicit Thinner(std::int64_t rows_kept) : rows_kept_(rows_kept) {}

  void chunk_added(std::int64_t rows);
  void process_ended(std::int64_t id) { stretches_.back().ended.push_back(id); }

  // Call in each transaction, after its chunks. True if a new stretch began.
  bool thin(Database& database);

 private:
  struct Stretch {
    std::int64_t weight = 0;
    std::int64_t last_chunk = 0;
    std::vector<std::int64_t> ended;
  };

  std::int64_t rows_kept_;
  std::int64_t chunks_ = 0;
  std::deque<Stretch> stretches_{1};
};

}  // namespace stoker::recording

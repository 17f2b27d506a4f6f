#include "recording/thinning.h"

#include "recording/format.h"

namespace stoker::recording {
namespace {

// Deleting this small a part holds sampling up for no more than a few ticks.
constexpr std::int64_t kStretchesKept = 32;

}  // namespace

void Thinner::chunk_added(std::int64_t rows) {
  stretches_.back().weight += weight_of_chunk(rows);
  stretches_.back().last_chunk = ++chunks_;
}

bool Thinner::thin(Database& database) {
  if (stretches_.back().weight * kStretchesKept < rows_kept_) return false;
  stretches_.emplace_back();
  std::int64_t later = -stretches_.front().weight;
  for (const Stretch& stretch : stretches_) later += stretch.weight;
  while (later >= rows_kept_) {
    const Stretch& oldest = stretches_.front();
    database.prepare("DELETE FROM chunks WHERE rowid <= ?").run(oldest.last_chunk);
    Statement drop_process = database.prepare("DELETE FROM processes WHERE id = ?");
    Statement drop_notes = database.prepare("DELETE FROM notes WHERE process = ?");
    for (const std::int64_t id : oldest.ended) {
      drop_process.run(id);
      drop_notes.run(id);
    }
    stretches_.pop_front();
    later -= stretches_.front().weight;
  }
  return true;
}

}  // namespace stoker::recording

#include "data/inspect/choice.h"

#include <algorithm>

namespace stoker::data {
namespace {

// The job needs memory too.
constexpr double kShareForCache = 0.8;
// Short trials vary by about this much, so a smaller gain is not known to be one.
constexpr double kClearGain = 1.25;
// Reading in blocks costs some of the shuffle's quality.
constexpr double kGainWorthBlocks = 2;

// Decompressing never speeds up data that is in memory anyway, whatever a noisy trial says.
bool compression_wins(const Choice& choice, const std::vector<Choice>& choices) {
  const auto plain = std::find_if(choices.begin(), choices.end(), [&](const Choice& other) {
    return other.form == choice.form && !other.is_compressed;
  });
  return plain != choices.end() && !plain->fits_in_memory && plain->cold_samples_per_s &&
         choice.samples_per_s() >= kClearGain * plain->samples_per_s();
}

}  // namespace

double Choice::samples_per_s() const {
  return fits_in_memory ? warm_samples_per_s : cold_samples_per_s.value_or(warm_samples_per_s);
}

void estimate(Choice& choice, std::uint64_t samples, const Surroundings& surroundings) {
  constexpr double kPage = 4096;
  const bool is_pack = choice.form == Choice::Form::Pack;
  choice.bytes = choice.bytes_per_sample * samples;
  // The cache holds whole pages of each file.
  const double per_file = choice.bytes_per_sample / choice.files_per_sample;
  const double cached =
      is_pack ? choice.bytes
              : std::max(kPage, per_file + kPage / 2) * choice.files_per_sample * samples;
  choice.fits_in_memory = surroundings.storage.is_memory ||
                          cached <= kShareForCache * surroundings.memory_bytes.value_or(0);
  if (!surroundings.storage.speed) return;

  const StorageSpeed& speed = *surroundings.storage.speed;
  const double transfer = choice.bytes_per_sample / speed.bytes_per_s();
  const auto limited = [&](double seconds) {
    return std::min(choice.warm_samples_per_s, 1 / seconds);
  };
  const double shuffled = limited(transfer + choice.files_per_sample * speed.seconds_per_request());
  choice.needs_blocks =
      is_pack && !choice.fits_in_memory && limited(transfer) >= kGainWorthBlocks * shuffled;
  choice.cold_samples_per_s = choice.needs_blocks ? limited(transfer) : shuffled;
}

const Choice& recommend(const std::vector<Choice>& choices) {
  const Choice* best = &choices.front();
  for (const Choice& choice : choices) {
    if (choice.is_compressed && !compression_wins(choice, choices)) continue;
    if (choice.samples_per_s() >= kClearGain * best->samples_per_s()) best = &choice;
  }
  return *best;
}

}  // namespace stoker::data

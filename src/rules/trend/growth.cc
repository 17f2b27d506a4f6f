#include "rules/trend/growth.h"

#include <algorithm>

namespace stoker::rules {
namespace {

using Readings = std::span<const timeline::MemoryReading>;

constexpr int kQuarters = 4;

double bytes_at(Readings readings, Nanos time) {
  const auto after = std::ranges::upper_bound(readings, time, {}, &timeline::MemoryReading::time);
  if (after == readings.end()) return readings.back().bytes;
  return std::lerp(after[-1].bytes, after->bytes,
                   ratio(time - after[-1].time, after->time - after[-1].time));
}

std::optional<Growth> steady_rise(Readings floor, double least_bytes) {
  if (floor.size() < threshold::kFewestMemoryReadings) return std::nullopt;
  const Interval time{floor.front().time, floor.back().time};
  const double bytes = floor.back().bytes - floor.front().bytes;
  if (bytes < least_bytes) return std::nullopt;
  const auto gain_in = [&](int part, int parts) {
    const Nanos start = time.start + time.length() / parts * part;
    return bytes_at(floor, start + time.length() / parts) - bytes_at(floor, start);
  };
  for (int quarter = 0; quarter < kQuarters; ++quarter) {
    if (gain_in(quarter, kQuarters) < threshold::kLeastPartOfRise * bytes) return std::nullopt;
  }
  // A cache that has just filled, or a heap that is settling, gains little at the very end.
  if (gain_in(2 * kQuarters - 1, 2 * kQuarters) < threshold::kLeastPartOfRise * bytes / 2)
    return std::nullopt;
  return Growth{time, bytes, ratio(2 * gain_in(1, 2), to_seconds(time.length()))};
}

std::optional<std::pair<double, double>> rise_of(Readings sizes) {
  if (sizes.size() < threshold::kFewestMemoryReadings) return std::nullopt;
  const auto usual = [](Readings some, double fraction) {
    std::vector<double> bytes;
    for (const timeline::MemoryReading& each : some) bytes.push_back(each.bytes);
    return quantile(std::move(bytes), fraction);
  };
  const Readings early = sizes.first(sizes.size() / 3);
  const Readings late = sizes.last(sizes.size() / 3);
  if (usual(late, 0.25) < threshold::kStepGrowth * usual(early, 0.75)) return std::nullopt;
  return {{usual(early, 0.5), usual(late, 0.5)}};
}

}  // namespace

std::optional<Growth> growth_in(const timeline::MemoryTrack& track, const Facts& facts,
                                double least_bytes, double known_bytes_per_s) {
  const Interval window{facts.course.summaries.empty() ? facts.steady.window.start : 0,
                        facts.steps.ends.back()};
  timeline::MemoryTrack readings;
  std::ranges::copy_if(track, std::back_inserter(readings),
                       [&](const auto& each) { return window.contains(each.time); });
  // What is freed again, by a step, an epoch or a collection, is no growth.
  timeline::MemoryTrack floor = readings;
  for (std::size_t i = floor.size(); i > 1; --i)
    floor[i - 2].bytes = std::min(floor[i - 2].bytes, floor[i - 1].bytes);

  // It may have begun late. Then it must have passed every earlier peak.
  for (std::size_t count = floor.size(); count >= threshold::kFewestMemoryReadings; count /= 2) {
    const std::optional<Growth> growth = steady_rise(Readings(floor).last(count), least_bytes);
    const bool is_late = count < floor.size();
    if (!growth) continue;
    if (!is_late) return growth;
    const double peak = std::ranges::max_element(readings.begin(), readings.end() - count, {},
                                                 &timeline::MemoryReading::bytes)
                            ->bytes;
    if (floor.back().bytes >= peak + least_bytes &&
        growth->time.length() >= threshold::kShortestTrend)
      return growth;
  }
  // What is kept may fill the heap's holes, so that the heap itself grows only in fits.
  if (floor.empty()) return std::nullopt;
  const Growth whole{{floor.front().time, floor.back().time},
                     floor.back().bytes - floor.front().bytes,
                     known_bytes_per_s};
  if (std::min(whole.bytes, known_bytes_per_s * to_seconds(whole.time.length())) < least_bytes)
    return std::nullopt;
  return whole;
}

std::optional<Observation<Notice>> growth_of_batches(const Facts& facts) {
  if (const auto bytes = rise_of(facts.course.batches))
    return {{Notice::BatchesGrow, Bytes{bytes->first}, Bytes{bytes->second}}};
  if (const auto elements = rise_of(facts.course.activations))
    return {{Notice::ActivationsGrow, std::round(elements->first), std::round(elements->second)}};
  return std::nullopt;
}

}  // namespace stoker::rules

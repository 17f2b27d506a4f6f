#include "base/intervals.h"

namespace stoker {

IntervalSet::IntervalSet(std::vector<Interval> intervals) {
  std::sort(intervals.begin(), intervals.end(),
            [](Interval a, Interval b) { return a.start < b.start; });
  for (const Interval interval : intervals) {
    if (interval.length() <= 0) continue;
    if (!parts_.empty() && interval.start <= parts_.back().end) {
      parts_.back().end = std::max(parts_.back().end, interval.end);
    } else {
      parts_.push_back(interval);
    }
  }
  for (const Interval part : parts_) length_before_.push_back(length() + part.length());
}

Nanos IntervalSet::length_until(Nanos time) const {
  const auto part = std::partition_point(parts_.begin(), parts_.end(),
                                         [time](Interval each) { return each.end <= time; });
  const Nanos partial = part == parts_.end() ? 0 : std::max<Nanos>(0, time - part->start);
  return length_before_[part - parts_.begin()] + partial;
}

Nanos IntervalSet::overlap(Interval interval) const {
  if (parts_.empty() || interval.length() <= 0) return 0;
  return length_until(interval.end) - length_until(interval.start);
}

IntervalSet IntervalSet::with(const IntervalSet& other) const {
  std::vector<Interval> both = parts_;
  both.insert(both.end(), other.parts_.begin(), other.parts_.end());
  return IntervalSet(std::move(both));
}

IntervalSet IntervalSet::without(const IntervalSet& other) const {
  std::vector<Interval> kept;
  auto hole = other.parts_.begin();
  for (Interval part : parts_) {
    while (hole != other.parts_.end() && hole->end <= part.start) ++hole;
    for (auto next = hole; next != other.parts_.end() && next->start < part.end; ++next) {
      kept.push_back({part.start, next->start});
      part.start = next->end;
    }
    kept.push_back(part);
  }
  return IntervalSet(std::move(kept));
}

}  // namespace stoker

#pragma once

#include <algorithm>
#include <vector>

#include "base/clock.h"

namespace stoker {

// From `start` up to, but not including, `end`.
struct Interval {
  Nanos start = 0;
  Nanos end = 0;

  Nanos length() const { return end - start; }
  bool contains(Nanos time) const { return time >= start && time < end; }
  Interval within(Interval bounds) const {
    const Nanos first = std::max(start, bounds.start);
    return {first, std::max(first, std::min(end, bounds.end))};
  }
  bool operator==(const Interval&) const = default;
};

// A union of intervals.
class IntervalSet {
 public:
  IntervalSet() = default;
  explicit IntervalSet(std::vector<Interval> intervals);

  bool empty() const { return parts_.empty(); }
  bool contains(Nanos time) const { return overlap({time, time + 1}) > 0; }
  Nanos length() const { return length_before_.back(); }
  Nanos overlap(Interval interval) const;
  IntervalSet without(const IntervalSet& other) const;
  IntervalSet within(const IntervalSet& other) const { return without(without(other)); }
  IntervalSet with(const IntervalSet& other) const;
  const std::vector<Interval>& parts() const { return parts_; }

 private:
  Nanos length_until(Nanos time) const;

  std::vector<Interval> parts_;
  std::vector<Nanos> length_before_ = {0};
};

}  // namespace stoker

#include <algorithm>

#include "diagnose/charts/charts.h"

namespace stoker::diagnose {

std::vector<model::StepBin> draw_steps(const Training& training) {
  constexpr int kMostBins = 240;
  const SteadyState& steady = training.steady;
  const std::vector<Nanos>& ends = training.steps.ends;
  const int last = steady.first_step + steady.steps;
  if (std::ssize(ends) < last) return {};

  const int steps_per_bin = (steady.steps + kMostBins - 1) / kMostBins;
  std::vector<model::StepBin> bins;
  auto segment = training.segments.begin();
  for (int first = steady.first_step; first < last; first += steps_per_bin) {
    const int steps = std::min(steps_per_bin, last - first);
    const Interval time{ends[first - 1], ends[first + steps - 1]};
    model::StepBin& bin =
        bins.emplace_back(model::StepBin{to_seconds(time.start - steady.window.start),
                                         to_seconds(time.end - steady.window.start), first, steps});
    for (; segment != training.segments.end() && segment->time.start < time.end; ++segment) {
      const double ms = to_ms(segment->time.within(time).length()) / steps;
      for (const auto& [bucket, share] : training.ledger.shares_in(*segment))
        bin.ms[bucket] += ms * share;
      if (segment->time.end > time.end) break;
    }
  }
  return bins;
}

}  // namespace stoker::diagnose

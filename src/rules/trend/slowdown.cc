#include "rules/trend/slowdown.h"

#include <cmath>

#include "charts/charts.h"

namespace stoker::rules {
namespace {

// The split that explains most of the variance; of logarithms, so that no one stall decides it.
std::size_t best_split(Stretches all) {
  double total = 0;
  for (const Stretch& stretch : all) total += std::log(stretch.step_ms);
  std::pair<double, std::size_t> best;
  double before = 0;
  for (std::size_t i = 1; i < all.size(); ++i) {
    before += std::log(all[i - 1].step_ms);
    const double rise = (total - before) / (all.size() - i) - before / i;
    if (rise > 0) best = std::max(best, {rise * rise * i * (all.size() - i), i});
  }
  return best.second;
}

std::optional<Slowdown> slowdown_in(Stretches all, std::optional<int> first_step,
                                    const Facts& facts) {
  const Stretches before = all.first(best_split(all));
  const Stretches after = all.subspan(before.size());
  if (std::min(before.size(), after.size()) < threshold::kFewestStretches) return std::nullopt;
  const Nanos onset = after.front().time.start;
  if (std::min(onset - before.front().time.start, after.back().time.end - onset) <
          threshold::kShortestTrend ||
      quantile_ms(after, 0.25) < threshold::kSlowdown * quantile_ms(before, 0.5))
    return std::nullopt;
  double step = first_step.value_or(0);
  for (const Stretch& stretch : before) step += stretch.steps;
  const Bucket grown = where_it_grew(before, after);
  const Nanos into_run = onset - facts.course.life.start;
  return {{onset,
           {Notice::Slowdown, Ms{quantile_ms(before, 0.5)}, Ms{quantile_ms(after, 0.5)},
            only_if(first_step.has_value(), std::round(step)), Seconds{to_seconds(into_run)},
            only_if(facts.course.start_unix > 0,
                    UnixTime{to_seconds(facts.course.start_unix + into_run)}),
            only_if(grown != Bucket::Unexplained, grown), onset > facts.steady.window.start}}};
}

}  // namespace

double quantile_ms(Stretches stretches, double fraction) {
  std::vector<double> lengths;
  for (const Stretch& stretch : stretches) lengths.push_back(stretch.step_ms);
  return quantile(std::move(lengths), fraction);
}

Bucket where_it_grew(Stretches before, Stretches after) {
  Buckets growth = {{Bucket::Unexplained, 0}};
  for (const auto& [side, sign] : {std::pair(before, -1), std::pair(after, 1)}) {
    for (const Stretch& stretch : side) {
      for (const auto& [bucket, ms] : stretch.ms) growth[bucket] += sign * ms / side.size();
    }
  }
  return largest_first(growth).front().first;
}

std::optional<Slowdown> slowdown(const Facts& facts) {
  if (facts.steady.window.length() < 2 * threshold::kShortestTrend) return std::nullopt;
  if (facts.course.summaries.empty())
    return slowdown_in(charts::steady_stretches(facts), facts.steady.first_step, facts);
  auto recent = slowdown_in(charts::steady_stretches(facts), std::nullopt, facts);
  return recent ? recent : slowdown_in(summarised_stretches(facts), 0, facts);
}

}  // namespace stoker::rules

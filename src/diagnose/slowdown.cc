#include "diagnose/slowdown.h"

#include <fmt/core.h>

#include <span>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/charts/charts.h"

namespace stoker::diagnose {
namespace {

using Bins = std::span<const model::StepBin>;

// A shared machine's speed swings for seconds at a time, so each side must last longer than that.
constexpr double kShortestSideSeconds = 30;
constexpr std::size_t kFewestBins = 8;
constexpr double kSlowdown = 1.4;

double length_ms(const model::StepBin& bin) { return (bin.end_s - bin.start_s) * 1000 / bin.steps; }

double quantile_ms(Bins bins, double fraction) {
  std::vector<double> lengths;
  for (const model::StepBin& bin : bins) lengths.push_back(length_ms(bin));
  return quantile(std::move(lengths), fraction);
}

// The split that explains most of the variance.
std::size_t best_split(Bins bins) {
  double total = 0;
  for (const model::StepBin& bin : bins) total += length_ms(bin);
  std::pair<double, std::size_t> best;
  double before = 0;
  for (std::size_t i = 1; i < bins.size(); ++i) {
    before += length_ms(bins[i - 1]);
    const double rise = (total - before) / (bins.size() - i) - before / i;
    if (rise > 0) best = std::max(best, {rise * rise * i * (bins.size() - i), i});
  }
  return best.second;
}

}  // namespace

std::string describe_slowdown(const Training& training) {
  if (to_seconds(training.steady.window.length()) < 2 * kShortestSideSeconds) return "";
  const std::vector<model::StepBin> all = draw_steps(training);
  const std::size_t split = best_split(all);
  const Bins before = Bins(all).first(split);
  const Bins after = Bins(all).subspan(split);
  if (before.size() < kFewestBins || after.size() < kFewestBins || after.front().start_s < kShortestSideSeconds ||
      after.back().end_s - after.front().start_s < kShortestSideSeconds || quantile_ms(after, 0.25) < kSlowdown * quantile_ms(before, 0.5)) {
    return "";
  }
  model::Buckets growth;
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const auto& [bucket, ms] : all[i].ms) growth[bucket] += i < split ? -ms / before.size() : ms / after.size();
  }
  return fmt::format("steps slowed from {} to {} at about step {}, {} into the run, mostly in {}; the figures average both",
                     format_ms(quantile_ms(before, 0.5)), format_ms(quantile_ms(after, 0.5)), format_number(after.front().first_step),
                     format_duration(to_seconds(training.steady.window.start - training.run.start) + after.front().start_s),
                     name_of(largest_first(growth).front().first));
}

}  // namespace stoker::diagnose

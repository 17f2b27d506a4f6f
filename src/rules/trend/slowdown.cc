#include "rules/trend/slowdown.h"

#include <cmath>

#include "charts/charts.h"
#include "model/evidence/pace.h"

namespace stoker::rules {
namespace {

// Some steps in a row, and their means.
struct Stretch {
  Interval time;
  double steps = 0;
  double step_ms = 0;
  Buckets ms;
};
using Stretches = std::span<const Stretch>;

std::vector<Stretch> stretches_in_detail(const Facts& facts) {
  const Nanos start = facts.steady.window.start;
  std::vector<Stretch> stretches;
  for (const StepBin& bin : charts::draw_steps(facts)) {
    const Interval time{start + from_seconds(bin.start_s), start + from_seconds(bin.end_s)};
    stretches.push_back({time, 1.0 * bin.steps, to_ms(time.length()) / bin.steps, bin.ms});
  }
  return stretches;
}

// Summaries count events, so the steps that are still there in detail say how many make a step.
std::vector<Stretch> stretches_in_summary(const Facts& facts, const Process& trainer) {
  PaceSummary steady;
  for (const Span& span : facts.spans) {
    if (facts.steady.window.contains(span.start)) steady.add(span);
  }
  const auto counted = steady.updates >= facts.steady.steps / 2 ? &PaceSummary::updates
                       : steady.backward_passes > 0             ? &PaceSummary::backward_passes
                                                                : &PaceSummary::batches;
  std::vector<Stretch> stretches;
  for (const Note* note : trainer.notes_on(PaceSummary::kTopic)) {
    const PaceSummary pace = PaceSummary::from(*note);
    const double steps = ratio(pace.*counted, facts.per_step(steady.*counted));
    if (steps == 0 || pace.time.length() == 0) continue;
    Stretch& stretch =
        stretches.emplace_back(Stretch{pace.time, steps, to_ms(pace.time.length()) / steps});
    double rest_ms = stretch.step_ms;
    for (const auto& [bucket, nanos] : pace.spent)
      rest_ms -= stretch.ms[bucket] = to_ms(nanos) / steps;
    stretch.ms[Bucket::Unexplained] = rest_ms;
  }
  return stretches;
}

double quantile_ms(Stretches stretches, double fraction) {
  std::vector<double> lengths;
  for (const Stretch& stretch : stretches) lengths.push_back(stretch.step_ms);
  return quantile(std::move(lengths), fraction);
}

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

Bucket where_it_grew(Stretches before, Stretches after) {
  Buckets growth = {{Bucket::Unexplained, 0}};
  for (const auto& [side, sign] : {std::pair(before, -1), std::pair(after, 1)}) {
    for (const Stretch& stretch : side) {
      for (const auto& [bucket, ms] : stretch.ms) growth[bucket] += sign * ms / side.size();
    }
  }
  return largest_first(growth).front().first;
}

std::optional<Observation<Notice>> slowdown_in(Stretches all, std::optional<int> first_step,
                                               const Facts& facts, const Run& run) {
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
  return {{Notice::Slowdown, Ms{quantile_ms(before, 0.5)}, Ms{quantile_ms(after, 0.5)},
           only_if(first_step.has_value(), std::round(step)),
           Seconds{to_seconds(onset - run.start)},
           only_if(run.start_unix > 0, UnixTime{to_seconds(run.start_unix + onset - run.start)}),
           only_if(grown != Bucket::Unexplained, grown), onset > facts.steady.window.start}};
}

}  // namespace

std::optional<Observation<Notice>> slowdown(const Facts& facts, const Run& run,
                                            const Process& trainer) {
  if (facts.steady.window.length() < 2 * threshold::kShortestTrend) return std::nullopt;
  if (!run.beginning_skipped)
    return slowdown_in(stretches_in_detail(facts), facts.steady.first_step, facts, run);
  auto recent = slowdown_in(stretches_in_detail(facts), std::nullopt, facts, run);
  return recent ? recent : slowdown_in(stretches_in_summary(facts, trainer), 0, facts, run);
}

}  // namespace stoker::rules

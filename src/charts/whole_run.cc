#include <algorithm>

#include "charts/charts.h"

namespace stoker::charts {
namespace {

using ledger::Stretch;

constexpr std::size_t kMostBinsOfRun = 300;

// Steps `first` up to `last`, which the ledger does not cover, each on its own.
void add_timed_steps(const Facts& facts, int first, int last, std::vector<Stretch>& stretches) {
  const std::vector<Nanos>& ends = facts.steps.ends;
  for (int step = first; step < last; ++step) {
    model::PaceSummary pace{{step == 0 ? facts.steps.first_start : ends[step - 1], ends[step]}};
    if (facts.course.pauses.overlap(pace.time) > 0) continue;
    for (auto span =
             std::ranges::lower_bound(facts.spans, pace.time.start, {}, &model::Span::start);
         span != facts.spans.end() && span->start < pace.time.end; ++span) {
      if (span->thread == facts.steps.thread) pace.add(*span);
    }
    stretches.push_back(ledger::stretch_of(pace, 1));
  }
}

std::vector<Stretch> all_stretches(const Facts& facts) {
  std::vector<Stretch> stretches = ledger::summarised_stretches(facts);
  if (!stretches.empty()) return stretches;
  add_timed_steps(facts, 0, facts.steady.first_step, stretches);
  std::ranges::move(steady_stretches(facts), std::back_inserter(stretches));
  add_timed_steps(facts, facts.steady.first_step + facts.steady.steps, std::ssize(facts.steps.ends),
                  stretches);
  return stretches;
}

// Joins neighbours until each is wide enough to be seen.
std::vector<model::StepBin> in_bins(const std::vector<Stretch>& stretches, Interval life) {
  const double least_s = to_seconds(life.length()) / kMostBinsOfRun;
  std::vector<model::StepBin> bins;
  double steps_before = 0;
  double steps = 0;
  for (const Stretch& stretch : stretches) {
    const double start_s = to_seconds(stretch.time.start - life.start);
    if (bins.empty() || start_s - bins.back().start_s >= least_s) {
      steps_before += std::exchange(steps, 0);
      bins.push_back({start_s, start_s, static_cast<int>(steps_before)});
    }
    model::StepBin& bin = bins.back();
    for (auto& [bucket, ms] : bin.ms) ms *= steps / (steps + stretch.steps);
    steps += stretch.steps;
    for (const auto& [bucket, ms] : stretch.ms) bin.ms[bucket] += ms * stretch.steps / steps;
    bin.end_s = to_seconds(stretch.time.end - life.start);
    bin.steps = static_cast<int>(std::lround(steps));
  }
  return bins;
}

}  // namespace

std::vector<Stretch> steady_stretches(const Facts& facts) {
  const Nanos start = facts.steady.window.start;
  std::vector<Stretch> stretches;
  for (const model::StepBin& bin : draw_steps(facts)) {
    const Interval time{start + from_seconds(bin.start_s), start + from_seconds(bin.end_s)};
    stretches.push_back({time, 1.0 * bin.steps, to_ms(time.length()) / bin.steps, bin.ms});
  }
  return stretches;
}

model::RunChart draw_run(const Facts& facts) {
  using Event = model::RunChart::Event;
  const timeline::Course& course = facts.course;
  if (course.life.length() <= 0) return {};
  const auto at = [&](Nanos time) { return to_seconds(time - course.life.start); };
  model::RunChart chart{at(course.life.end), to_seconds(course.start_unix),
                        in_bins(all_stretches(facts), course.life)};
  for (const auto& [name, track] : {std::pair("trainer", &course.trainer),
                                    {"workers", &course.workers},
                                    {"device", &course.device}}) {
    std::vector<std::pair<double, double>> points;
    for (const timeline::MemoryReading& each : *track)
      points.emplace_back(at(each.time), each.bytes);
    if (!points.empty()) chart.memory.push_back({"Memory", name, "B", {}, thinned(points)});
  }
  for (const Interval pause : course.pauses.parts()) {
    if (pause.length() > course.life.length() / Nanos{kMostBinsOfRun})
      chart.pauses.emplace_back(at(pause.start), at(pause.end));
  }
  if (course.has_beginning) chart.marks.push_back({at(facts.steps.first_start), Event::FirstStep});
  chart.marks.push_back({at(facts.steady.window.start), Event::SteadyState});
  return chart;
}

}  // namespace stoker::charts

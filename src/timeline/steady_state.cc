#include "timeline/steady_state.h"

#include <algorithm>
#include <map>
#include <set>

#include "attribution/activities.h"
#include "base/statistics.h"
#include "model/thresholds.h"

namespace stoker::timeline {
namespace {

// Steps `first` up to, but not including, `last`. Step i runs from ends[i - 1] to ends[i].
struct Stretch {
  int first = 0;
  int last = 0;

  int size() const { return last - first; }
};

std::vector<Nanos> durations(const std::vector<Nanos>& ends, Stretch stretch) {
  std::vector<Nanos> lengths;
  for (int i = stretch.first; i < stretch.last; ++i) lengths.push_back(ends[i] - ends[i - 1]);
  return lengths;
}

std::set<int> paused_steps(const IntervalSet& pauses, const Steps& steps) {
  std::set<int> paused;
  for (const Interval pause : pauses.parts()) {
    for (int step = steps.step_at(pause.start); step <= steps.step_at(pause.end - 1); ++step)
      paused.insert(step);
  }
  return paused;
}

// The profiler slows the steps that it watches, and stops the loop while it writes its file.
std::set<int> traced_steps(const model::Process& process, const Steps& steps) {
  std::set<int> traced;
  for (const model::Span& span : process.spans) {
    if (span.kind != model::SpanKind::Tracing) continue;
    for (int step = steps.step_at(span.start); step <= steps.step_at(span.end); ++step)
      traced.insert(step);
  }
  return traced;
}

bool reached_recompile_limit(const model::Process& process) {
  return std::ranges::any_of(process.notes_on("recompiled"), [](const model::Note* note) {
    return note->integer("at_limit") == 1;
  });
}

struct Compilations {
  std::set<int> steps;
  bool are_chronic = false;
};

// Compiling for the first step, a last short batch or evaluation mode happens once in a job's life.
Compilations find_compilations(const model::Process& process, const Steps& steps) {
  std::set<int> compiling;
  std::map<int, int> times_compiled;
  Nanos last = 0;
  for (const model::Span& span : process.spans) {
    if (span.kind != model::SpanKind::Compile || span.start > steps.ends.back()) continue;
    compiling.insert(steps.step_at(span.start));
    // One step may compile a function many times, once for each layer that calls it.
    if (steps.step_at(span.start) > 0) ++times_compiled[span.subject];
    last = span.end;
  }
  const bool repeated =
      std::ssize(compiling) >= threshold::kStepsWithCompilations ||
      std::any_of(times_compiled.begin(), times_compiled.end(), [](const auto& entry) {
        return entry.second + 1 >= threshold::kRepeatedCompilations;
      });
  const bool long_over = steps.ends.back() - last > last - steps.ends.front();
  // Recompiling that ended at the limit did not settle: the compiler gave up.
  return {compiling, (repeated && !long_over) || reached_recompile_limit(process)};
}

Stretch longest_stretch_without(std::set<int> excluded, int step_count) {
  excluded.insert(step_count);
  Stretch longest{1, 1};
  int first = 1;
  for (const int step : excluded) {
    if (step - first >= longest.size()) longest = {first, step};
    first = step + 1;
  }
  return longest;
}

Stretch without_warmup(const std::vector<Nanos>& ends, Stretch stretch) {
  const int latest_start = stretch.first + stretch.size() / 3;
  const Nanos usual =
      quantile(durations(ends, {stretch.first + stretch.size() / 2, stretch.last}), 0.75);
  if (stretch.first == 1)
    stretch.first += std::min(threshold::kStepsAlwaysWarmup, stretch.size() / 10);
  // A step as slow as later ones that save or collect garbage is no warm-up.
  const std::vector<Nanos> later = durations(ends, {latest_start, stretch.last});
  const auto is_warmup = [&](Nanos length) {
    return length > threshold::kWarmupSlowness * usual &&
           std::count_if(later.begin(), later.end(), [&](Nanos other) {
             return other < threshold::kAlike * length && length < threshold::kAlike * other;
           }) < threshold::kRecurring;
  };
  while (stretch.first < latest_start && is_warmup(ends[stretch.first] - ends[stretch.first - 1]))
    ++stretch.first;
  return stretch;
}

// If every Nth step is heavy with a save or an epoch's end, a multiple of N steps weighs them
// fairly.
Stretch in_whole_periods(const std::vector<Nanos>& ends, Stretch stretch) {
  const std::vector<Nanos> lengths = durations(ends, stretch);
  const double heavy =
      std::max(threshold::kHeavyStep * median(lengths), quantile(lengths, 1.0) / 4.0);
  std::map<int, int> gaps;
  int previous = -1;
  int gap_count = 0;
  for (int i = 0; i < stretch.size(); ++i) {
    if (lengths[i] <= heavy) continue;
    if (previous >= 0) {
      ++gaps[i - previous];
      ++gap_count;
    }
    previous = i;
  }
  if (gaps.empty()) return stretch;
  const auto [period, times] = largest_first(gaps).front();
  const bool covers_the_stretch = (gap_count + 2) * period >= stretch.size();
  const bool is_fair = std::abs((gap_count + 1) * period - stretch.size()) <=
                       threshold::kFairWithin * stretch.size();
  if (times >= threshold::kRegularShare * gap_count && covers_the_stretch && !is_fair) {
    stretch.first += stretch.size() % period;
  }
  return stretch;
}

}  // namespace

IntervalSet pauses_of(const model::Run& run, const model::Process& process) {
  std::unordered_map<model::StackId, bool> waits;
  std::vector<Interval> pauses;
  bool was_paused = false;
  for (const model::Sample& sample : process.samples) {
    if (sample.thread != process.pid) continue;
    const auto [known, added] = waits.try_emplace(sample.stack);
    if (added) known->second = attribution::waits_for_user(run.stacks.stack(sample.stack));
    const bool is_paused = known->second || sample.state == model::ThreadState::Stopped;
    if (is_paused && !was_paused) pauses.push_back({sample.time});
    if (is_paused) pauses.back().end = sample.time + 1;
    was_paused = is_paused;
  }
  return IntervalSet(std::move(pauses));
}

SteadyState find_steady_state(const model::Run& run, const model::Process& process,
                              const Steps& steps) {
  const std::vector<Nanos>& ends = steps.ends;
  if (ends.size() < 2) return {};
  const int count = static_cast<int>(ends.size());
  std::set<int> excluded = paused_steps(pauses_of(run, process), steps);
  const bool paused = excluded.lower_bound(1) != excluded.lower_bound(count);
  excluded.merge(traced_steps(process, steps));
  Compilations compilations = find_compilations(process, steps);
  if (!compilations.are_chronic) excluded.merge(compilations.steps);
  const Stretch stretch = longest_stretch_without(std::move(excluded), count);
  if (stretch.size() == 0) return {};
  const auto [first, last] =
      in_whole_periods(ends, compilations.are_chronic ? stretch : without_warmup(ends, stretch));
  if (ends[last - 1] <= ends[first - 1]) return {};
  return {{ends[first - 1], ends[last - 1]},
          first,
          last - first,
          reached_recompile_limit(process),
          paused};
}

}  // namespace stoker::timeline

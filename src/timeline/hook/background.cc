#include <map>

#include "attribution/libraries.h"
#include "base/statistics.h"
#include "model/thresholds.h"
#include "timeline/hook/segments.h"

namespace stoker::timeline {
namespace {

// From one step's call to the next, for a step that had finished by then.
struct Gap {
  Interval time;
  double longest_run = 0;  // On the CPU, its CPU time, as if it had used one core.
};

// Where the loop was seen waiting for results, as shares of each step's longest run.
std::vector<double> waits_in(const std::vector<Gap>& gaps, const Timeline& timeline) {
  const model::StackTable& stacks = timeline.stacks;
  std::vector<double> waits;
  auto gap = gaps.begin();
  for (const model::Sample& sample : timeline.samples) {
    while (gap != gaps.end() && gap->time.end <= sample.time) ++gap;
    if (gap == gaps.end()) break;
    if (sample.thread == timeline.steps.thread && gap->time.contains(sample.time) &&
        is_blocked(sample) &&
        !attribution::is_thread_wait(stacks.frames()[stacks.nodes()[sample.stack].frame]))
      waits.push_back(std::min((sample.time - gap->time.start) / gap->longest_run, 1.0));
  }
  return waits;
}

// Python's other threads, which may be making batches, count in the process's CPU time too.
double cores_of_python_threads(const Timeline& timeline) {
  std::map<int, std::pair<int, int>> running_and_all;
  for (const model::Sample& sample : timeline.samples) {
    if (!timeline.steady.window.contains(sample.time)) continue;
    running_and_all[sample.thread].first += sample.state == model::ThreadState::Running;
    ++running_and_all[sample.thread].second;
  }
  double cores = 0;
  for (const auto& [each, counts] : running_and_all)
    cores += each == timeline.steps.thread ? 0 : ratio(counts.first, counts.second);
  return cores;
}

}  // namespace

IntervalSet background_work(Timeline& timeline) {
  const bool on_device = timeline.is_on_device();
  std::vector<Interval> busy;
  std::vector<Gap> gaps;
  const double other_cores = cores_of_python_threads(timeline);
  Nanos last_call = 0;
  for (const model::Span& span : timeline.spans) {
    if (!is_whole_step(span) || span.thread != timeline.steps.thread) continue;
    const Interval since{std::exchange(last_call, span.end), span.end};
    if (since.start == 0 || since.within(timeline.steady.window).length() == 0) continue;
    if (span.inner > 0) {
      busy.push_back(since);
    } else if (span.cpu > 0) {
      const double own_cpu = std::max(span.cpu - other_cores * since.length(), 1.0);
      gaps.push_back({since, on_device ? since.length() : own_cpu});
    }
  }

  const std::vector<double> waits = waits_in(gaps, timeline);
  const bool was_seen = std::ssize(waits) >= threshold::kFewestSamples;
  const double share = was_seen ? quantile(waits, threshold::kEndOfWaits) : on_device ? 0 : 1;

  for (const auto& [time, longest_run] : gaps) {
    const Nanos length = std::min<Nanos>(share * longest_run, time.length());
    busy.push_back({time.start, time.start + length});
    if (!was_seen) timeline.guessed_background += length;
  }
  return IntervalSet(std::move(busy));
}

}  // namespace stoker::timeline

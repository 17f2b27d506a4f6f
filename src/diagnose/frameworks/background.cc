#include "diagnose/frameworks/background.h"

#include <map>

#include "base/statistics.h"
#include "diagnose/libraries.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::frameworks {
namespace {

// Nearly the latest of the waits, which is when the result came.
constexpr double kEndOfWaits = 0.9;

// From one step's call to the next, for a step that had finished by then.
struct Lull {
  Interval time;
  double longest_run = 0;  // On the CPU, its CPU time, as if it had used one core.
};

// Where the loop was seen waiting for results, as shares of each step's longest run.
std::vector<double> waits_in(const std::vector<Lull>& lulls, const model::Process& process,
                             int thread, const model::StackTable& stacks) {
  std::vector<double> waits;
  auto lull = lulls.begin();
  for (const model::Sample& sample : process.samples) {
    while (lull != lulls.end() && lull->time.end <= sample.time) ++lull;
    if (lull == lulls.end()) break;
    if (sample.thread == thread && lull->time.contains(sample.time) && is_blocked(sample) &&
        !is_thread_wait(stacks.frames()[stacks.nodes()[sample.stack].frame]))
      waits.push_back(std::min((sample.time - lull->time.start) / lull->longest_run, 1.0));
  }
  return waits;
}

// Python's other threads, which may be making batches, count in the process's CPU time too.
double cores_of_python_threads(const model::Process& process, int thread, Interval window) {
  std::map<int, std::pair<int, int>> running_and_all;
  for (const model::Sample& sample : process.samples) {
    if (!window.contains(sample.time)) continue;
    running_and_all[sample.thread].first += sample.state == model::ThreadState::Running;
    ++running_and_all[sample.thread].second;
  }
  double cores = 0;
  for (const auto& [each, counts] : running_and_all)
    cores += each == thread ? 0 : ratio(counts.first, counts.second);
  return cores;
}

}  // namespace

Background background_work(const model::StackTable& stacks, const model::Process& process,
                           const Steps& steps, Interval window) {
  const bool on_device = process.last_note_on("device") != nullptr;
  std::vector<Interval> busy;
  std::vector<Lull> lulls;
  const double other_cores = cores_of_python_threads(process, steps.thread, window);
  Nanos last_call = 0;
  for (const model::Span& span : process.spans) {
    if (!is_whole_step(span) || span.thread != steps.thread) continue;
    const Interval since{std::exchange(last_call, span.end), span.end};
    if (since.start == 0 || since.within(window).length() == 0) continue;
    if (span.inner > 0) {
      busy.push_back(since);
    } else if (span.cpu > 0) {
      const double own_cpu = std::max(span.cpu - other_cores * since.length(), 1.0);
      lulls.push_back({since, on_device ? since.length() : own_cpu});
    }
  }

  const std::vector<double> waits = waits_in(lulls, process, steps.thread, stacks);
  const bool was_seen = std::ssize(waits) >= threshold::kFewestSamples;
  const double share = was_seen ? quantile(waits, kEndOfWaits) : on_device ? 0 : 1;
  Nanos guessed = 0;
  for (const auto& [time, longest_run] : lulls) {
    const Nanos length = std::min<Nanos>(share * longest_run, time.length());
    busy.push_back({time.start, time.start + length});
    if (!was_seen) guessed += length;
  }
  return {IntervalSet(std::move(busy)), guessed};
}

}  // namespace stoker::diagnose::frameworks

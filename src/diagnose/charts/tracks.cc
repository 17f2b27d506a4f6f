#include <fmt/core.h>

#include "base/statistics.h"
#include "diagnose/charts/charts.h"

namespace stoker::diagnose {

std::vector<model::Track> draw_tracks(const Training& training, const std::string& process) {
  std::vector<model::Track> tracks = {{process, "steps"}, {process, "trainer"}};
  const std::vector<Nanos>& ends = training.steps.ends;
  const SteadyState& steady = training.steady;
  for (int i = steady.first_step; i < steady.first_step + steady.steps && i < std::ssize(ends); ++i)
    tracks[0].slices.push_back({{ends[i - 1], ends[i]}, fmt::format("step {}", i)});
  for (const Segment& segment : training.segments) {
    const model::Bucket most = largest_first(training.ledger.shares_in(segment)).front().first;
    tracks[1].slices.push_back({segment.time, std::string(name_of(most))});
  }
  for (const Loader& loader : training.loaders) {
    for (const model::Process* worker : loader.workers) {
      model::Track track{process, fmt::format("worker {}", worker->pid)};
      for (const model::Span& span : worker->spans) {
        if (span.kind != model::SpanKind::Fetch || !steady.window.contains(span.start)) continue;
        track.slices.push_back({span.interval(), "fetch"});
        if (span.inner > 0) track.slices.push_back({{span.end - span.inner, span.end}, "collate"});
      }
      if (!track.slices.empty()) tracks.push_back(std::move(track));
    }
  }
  if (training.device && training.trace == nullptr) {
    model::Track& device = tracks.emplace_back(model::Track{process, "device, where timed"});
    const IntervalSet timed = training.device->timed.within(IntervalSet({steady.window}));
    const IntervalSet busy = timed.without(training.device->idle);
    const IntervalSet idle = timed.without(busy);
    for (const Interval time : busy.parts()) device.slices.push_back({time, "busy"});
    for (const Interval time : idle.parts()) device.slices.push_back({time, "idle"});
  }
  return tracks;
}

}  // namespace stoker::diagnose

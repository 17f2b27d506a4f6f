#include <algorithm>

#include <fmt/core.h>

#include "base/statistics.h"
#include "charts/charts.h"

namespace stoker::charts {

std::vector<model::StepBin> draw_steps(const Facts& facts) {
  constexpr int kMostBins = 240;
  const timeline::SteadyState& steady = facts.steady;
  const std::vector<Nanos>& ends = facts.steps.ends;
  const int last = steady.first_step + steady.steps;
  if (std::ssize(ends) < last) return {};

  const int steps_per_bin = (steady.steps + kMostBins - 1) / kMostBins;
  std::vector<model::StepBin> bins;
  auto segment = facts.segments.begin();
  for (int first = steady.first_step; first < last; first += steps_per_bin) {
    const int steps = std::min(steps_per_bin, last - first);
    const Interval time{ends[first - 1], ends[first + steps - 1]};
    model::StepBin& bin =
        bins.emplace_back(model::StepBin{to_seconds(time.start - steady.window.start),
                                         to_seconds(time.end - steady.window.start), first, steps});
    for (; segment != facts.segments.end() && segment->time.start < time.end; ++segment) {
      const double ms = to_ms(segment->time.within(time).length()) / steps;
      for (const auto& [bucket, share] : facts.ledger.shares_in(*segment))
        bin.ms[bucket] += ms * share;
      if (segment->time.end > time.end) break;
    }
  }
  return bins;
}

std::vector<model::Track> draw_tracks(const Facts& facts, const std::string& process) {
  std::vector<model::Track> tracks = {{process, "steps"}, {process, "trainer"}};
  const std::vector<Nanos>& ends = facts.steps.ends;
  const timeline::SteadyState& steady = facts.steady;
  for (int i = steady.first_step; i < steady.first_step + steady.steps && i < std::ssize(ends); ++i)
    tracks[0].slices.push_back({{ends[i - 1], ends[i]}, fmt::format("step {}", i)});
  for (const timeline::Segment& segment : facts.segments) {
    const model::Bucket most = largest_first(facts.ledger.shares_in(segment)).front().first;
    std::vector<model::Slice>& slices = tracks[1].slices;
    if (slices.empty() || slices.back().name != name_of(most))
      slices.push_back({segment.time, std::string(name_of(most))});
    slices.back().time.end = segment.time.end;
  }
  for (const timeline::Loader& loader : facts.loaders) {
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
  if (facts.device && !facts.trace) {
    model::Track& device = tracks.emplace_back(model::Track{process, "device, where timed"});
    const IntervalSet timed = facts.device->timed.within(IntervalSet({steady.window}));
    const IntervalSet busy = timed.without(facts.device->idle);
    const IntervalSet idle = timed.without(busy);
    for (const Interval time : busy.parts()) device.slices.push_back({time, "busy"});
    for (const Interval time : idle.parts()) device.slices.push_back({time, "idle"});
  }
  return tracks;
}

void add_device_tracks(const model::Trace& trace, const std::string& process,
                       std::vector<model::Track>& tracks) {
  std::map<std::string, std::vector<Interval>> times;
  for (const model::DeviceEvent& event : trace.device_events)
    times[event.kind == model::DeviceKind::Collective ? "collective"
          : crosses_the_bus(event.kind)               ? "copy"
                                                      : "compute"]
        .push_back(event.time);
  for (auto& [name, each] : times) {
    model::Track& track = tracks.emplace_back(model::Track{process, "device: " + name});
    const IntervalSet merged(std::move(each));
    for (const Interval time : merged.parts()) track.slices.push_back({time, name});
  }
}

}  // namespace stoker::charts

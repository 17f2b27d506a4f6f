#include "diagnose/traces/trace_diagnosis.h"

#include <fmt/core.h>

#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/charts/charts.h"
#include "diagnose/forecasts/forecasts.h"
#include "diagnose/summaries.h"
#include "diagnose/thresholds.h"
#include "diagnose/traces/trace_ledger.h"
#include "diagnose/traces/trace_summary.h"
#include "diagnose/verdict.h"

namespace stoker::diagnose {
namespace {

constexpr std::size_t kMostCollectivesCompared = 200'000;

std::vector<Segment> segments_of(const HostActivity& host) {
  std::vector<Segment> segments;
  for (const HostStretch& stretch : host.stretches) {
    if (segments.empty() || segments.back().phase.work != stretch.work)
      segments.push_back({stretch.time, {stretch.work}});
    segments.back().time.end = stretch.time.end;
  }
  return segments;
}

DeviceTimeline timeline_of(const model::Trace& trace, const Operations& operations,
                           const DeviceActivity& device, Interval window) {
  DeviceTimeline timeline{.timed = IntervalSet({window})};
  timeline.idle = timeline.timed.without(device.useful);
  for (std::size_t i = 0; i < trace.device_events.size(); ++i) {
    const model::DeviceEvent& event = trace.device_events[i];
    const model::HostEvent* launch = operations.launch_of[i];
    if (event.kind == model::DeviceKind::Compute)
      timeline.work.push_back({launch == nullptr ? event.time : launch->time, event.time.length()});
  }
  return timeline;
}

// A trace shows the wait for a loader, and from its name whether it has workers.
std::vector<Loader> traced_loaders(const model::Trace& trace, const Operations& operations,
                                   Interval window) {
  Loader loader;
  for (const model::HostEvent& event : trace.host_events) {
    if (operations.roles[event.name].work != Work::LoaderWait || !window.contains(event.time.start))
      continue;
    ++loader.batches;
    loader.summary.workers = !contains(trace.names[event.name], "_SingleProcess");
  }
  return loader.batches == 0 ? std::vector<Loader>{} : std::vector{loader};
}

// Gloo's collectives on the host last as long as NCCL's on the device do: until the last rank
// comes.
std::vector<TracedCollective> collectives_of(const model::Trace& trace,
                                             const Operations& operations) {
  std::vector<std::pair<Nanos, TracedCollective>> found;
  const auto add = [&](Nanos queued, model::NameId name, Interval time) {
    found.push_back({queued, {std::hash<std::string>()(trace.names[name]), time.length()}});
  };
  for (std::size_t i = 0; i < trace.device_events.size(); ++i) {
    const model::DeviceEvent& event = trace.device_events[i];
    const model::HostEvent* launch = operations.launch_of[i];
    if (event.kind == model::DeviceKind::Collective)
      add((launch ? launch->time : event.time).start, event.name, event.time);
  }
  for (const model::HostEvent& event : trace.host_events) {
    if (operations.roles[event.name].is_background_collective)
      add(event.time.start, event.name, event.time);
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  if (trace.detail_ends || !trace.is_whole) found.clear();
  found.resize(std::min(found.size(), kMostCollectivesCompared));
  std::vector<TracedCollective> collectives;
  collectives.reserve(found.size());
  for (const auto& [queued, collective] : found) collectives.push_back(collective);
  return collectives;
}

void list_what_a_trace_lacks(const model::Trace& trace, const TraceSteps& steps,
                             model::Diagnosis& diagnosis) {
  auto& missing = diagnosis.not_measured;
  if (trace.devices.empty()) missing.push_back({"gpu", "the trace has no device activity"});
  if (trace.stacks.frames().empty()) {
    missing.push_back({"source lines", trace.from_pytorch
                                           ? "the trace was taken without with_stack=True"
                                           : "this profiler does not record them"});
  }
  missing.push_back({"workers and host load", "a trace does not show them; `stoker run` does"});
  if (trace.detail_ends) {
    diagnosis.warnings.push_back(fmt::format(
        "the trace is huge: devices, kernels and copies cover all of it, and the rest its first {}",
        format_ms(to_ms(steps.window.length()))));
  }
  if (steps.count() == 1)
    diagnosis.warnings.emplace_back("the trace holds one step, which may not be typical");
}

// Empty if the rules can be trusted with this trace.
std::string reason_to_abstain(const model::Trace& trace, const TraceSteps& steps) {
  if (!trace.is_whole) return "part of the trace is missing, so gaps in it may not be real";
  if (steps.count() == 0) {
    return trace.from_pytorch
               ? "the trace has no step marks, and too few updates or batches to find steps by"
               : "the trace has no step marks (StepTraceAnnotation, or Trace with step_num)";
  }
  if (trace.devices.empty() && trace.machine_has_gpus) {
    return "the trace has no GPU activity, so a wait on the host may or may not cost anything; "
           "profile with ProfilerActivity.CUDA";
  }
  return "";
}

void add_device_tracks(const DeviceActivity& device, const std::string& process,
                       model::Charts& charts) {
  for (const auto& [name, times] :
       {std::pair("compute", &device.useful), std::pair("collective", &device.collectives),
        std::pair("copy", &device.copies)}) {
    if (times->empty()) continue;
    model::Track& track =
        charts.tracks.emplace_back(model::Track{process, fmt::format("device: {}", name)});
    for (const Interval time : times->parts()) track.slices.push_back({time, name});
  }
}

}  // namespace

TracedRank diagnose_trace(model::Trace trace, const Options& options,
                          std::optional<double> untraced_step_ms) {
  const Operations operations = find_operations(trace);
  const TraceSteps steps = find_trace_steps(trace, operations);
  const int count = std::max(steps.count(), 1);
  StackReader reader(trace.stacks, std::nullopt, false);
  const HostActivity host = find_host_activity(trace, operations, steps.window, count, reader);
  const DeviceActivity device = find_device_activity(trace, operations, steps, host.synchronising);
  const bool on_device = !trace.device_events.empty();

  TracedRank result{{}, trace.rank, trace.world_size, collectives_of(trace, operations)};
  model::Diagnosis& diagnosis = result.diagnosis;
  diagnosis.rank = trace.rank.value_or(0);
  diagnosis.devices = trace.devices;
  diagnosis.warnings = trace.warnings;
  diagnosis.trace = summarise_trace(trace, operations, steps, host, device);
  diagnosis.reason = reason_to_abstain(trace, steps);
  list_what_a_trace_lacks(trace, steps, diagnosis);
  if (steps.window.length() <= 0) return result;

  Ledger ledger = trace_ledger(host, on_device ? &device : nullptr, count, reader);
  // The rules read stacks from a run. Moving the table leaves its frames where they are.
  const model::Run run{.stacks = std::move(trace.stacks)};
  const model::Process process;
  Training training{.run = run,
                    .process = process,
                    .steps = {.source = steps.source, .learns = true, .ends = steps.bounds},
                    .steady = {steps.window, 1, count},
                    .step_ms = to_ms(steps.window.length()) / count,
                    .loaders = traced_loaders(trace, operations, steps.window),
                    .device_name = on_device ? "the GPU" : "",
                    .segments = segments_of(host),
                    .ledger = std::move(ledger),
                    .trace = &*diagnosis.trace};
  if (on_device) training.device = timeline_of(trace, operations, device, steps.window);
  if (untraced_step_ms) training.profiler_ms = std::max(training.step_ms - *untraced_step_ms, 0.0);
  if (steps.count() > 0) {
    summarise_ledger(training, diagnosis);
    diagnosis.steps->count = steps.seen;
    diagnosis.steps->warmup_count = steps.warmup;
  }
  if (diagnosis.reason.empty()) reach_verdict(training, diagnosis);

  if (diagnosis.steps) add_forecasts(training, options, diagnosis);
  diagnosis.charts = draw_charts(training);
  if (options.wants_timeline) {
    const std::string name = fmt::format("rank {}", diagnosis.rank);
    diagnosis.charts.tracks = draw_tracks(training, name);
    add_device_tracks(device, name, diagnosis.charts);
  }
  return result;
}

}  // namespace stoker::diagnose

#include "timeline/traces/import.h"

#include "base/text.h"
#include "model/thresholds.h"
#include "timeline/operators/grouping.h"
#include "timeline/operators/peaks.h"
#include "timeline/traces/trace_summary.h"

namespace stoker::timeline {
namespace {

using model::DeviceKind;

constexpr int kTracedLoader = 1;
constexpr std::size_t kMostCollectivesCompared = 200'000;

bool is_useful(DeviceKind kind) { return kind != DeviceKind::Collective && !crosses_the_bus(kind); }

// Work with no known launch counts as queued all along, which blames a collective that may be
// innocent; only old TensorFlow is like that.
IntervalSet times_with_work_queued(const model::Trace& trace, const Operations& operations,
                                   Interval window) {
  if (std::ranges::none_of(operations.launch_of, std::identity())) return IntervalSet({window});
  std::vector<Interval> queued;
  for (std::size_t i = 0; i < trace.device_events.size(); ++i) {
    const model::DeviceEvent& event = trace.device_events[i];
    const model::HostEvent* launch = operations.launch_of[i];
    if (is_useful(event.kind) && launch != nullptr)
      queued.push_back({launch->time.end, event.time.start});
  }
  return IntervalSet(std::move(queued));
}

void explain_idle_time_in_model(const HostActivity& host, DeviceTimeline& device) {
  std::vector<Interval> times;
  for (const HostStretch& stretch : host.stretches) {
    if (is_model_work(stretch.work)) times.push_back(stretch.time);
  }
  const IntervalSet in_model = device.idle.within(IntervalSet(std::move(times)));
  device.under_cpu_operators = in_model.within(host.in_cpu_operators);
  // Launching a kernel never takes long, so longer gaps have some other cause.
  times = in_model.without(device.under_cpu_operators).parts();
  std::erase_if(times, [](Interval gap) { return gap.length() > threshold::kLongestLaunchGap; });
  device.between_launches = IntervalSet(std::move(times));
}

// Of all the trace's devices, taken together.
DeviceTimeline time_devices(const model::Trace& trace, const Operations& operations,
                            const TraceSteps& steps, const HostActivity& host) {
  DeviceTimeline device{.timed = IntervalSet({steps.window})};
  std::vector<Interval> working = {steps.unseen_backlog};
  std::vector<Interval> collectives;
  std::vector<Interval> copies;
  for (std::size_t i = 0; i < trace.device_events.size(); ++i) {
    const model::DeviceEvent& event = trace.device_events[i];
    const model::HostEvent* launch = operations.launch_of[i];
    (is_useful(event.kind)         ? working
     : crosses_the_bus(event.kind) ? copies
                                   : collectives)
        .push_back(event.time);
    if (event.kind == DeviceKind::Compute)
      device.work.push_back({launch == nullptr ? event.time : launch->time, event.time.length()});
  }
  const IntervalSet useful(std::move(working));
  const IntervalSet unused = device.timed.without(useful);
  const IntervalSet held = unused.within(
      times_with_work_queued(trace, operations, steps.window).with(host.synchronising));
  device.held_by_collective = held.within(IntervalSet(std::move(collectives)));
  device.held_by_copy =
      held.without(device.held_by_collective).within(IntervalSet(std::move(copies)));
  device.idle = unused.without(device.held_by_collective).without(device.held_by_copy);
  device.blocking = host.synchronising.within(useful);
  explain_idle_time_in_model(host, device);
  return device;
}

// Gloo's on the host last as long as NCCL's on the device do: until the last rank comes.
Collectives collectives_of(const model::Trace& trace, const Operations& operations) {
  if (trace.detail_ends || !trace.is_whole) return {};
  std::vector<std::tuple<Nanos, model::NameId, Nanos>> found;
  for (std::size_t i = 0; i < trace.device_events.size(); ++i) {
    const model::DeviceEvent& event = trace.device_events[i];
    const model::HostEvent* launch = operations.launch_of[i];
    if (event.kind == DeviceKind::Collective)
      found.emplace_back((launch ? launch->time : event.time).start, event.name,
                         event.time.length());
  }
  for (const model::HostEvent& event : trace.host_events) {
    if (operations.roles[event.name].is_background_collective)
      found.emplace_back(event.time.start, event.name, event.time.length());
  }
  std::ranges::stable_sort(found, {}, [](const auto& each) { return std::get<0>(each); });
  found.resize(std::min(found.size(), kMostCollectivesCompared));
  // A trace does not number them, so two ranks' are the same only if all their names are.
  std::uint64_t key = 0;
  for (const auto& [queued, name, length] : found)
    key = key * 31 + std::hash<std::string>()(trace.names[name]);
  Collectives collectives;
  for (const auto& [queued, name, length] : found) collectives.emplace_back(key++, length);
  return collectives;
}

// A trace shows the wait for a loader, and from its name whether it has workers.
std::optional<Loader> traced_loader(const model::Trace& trace, const Operations& operations,
                                    Interval window) {
  for (const model::HostEvent& event : trace.host_events) {
    if (operations.roles[event.name].work != Work::LoaderWait || !window.contains(event.time.start))
      continue;
    return Loader{.id = kTracedLoader,
                  .kind = Loader::Kind::Traced,
                  .name = {kTracedLoader},
                  .summary = {.workers = !contains(trace.names[event.name], "_SingleProcess")}};
  }
  return std::nullopt;
}

void add_batches(Loader loader, ImportedTrace& imported) {
  std::vector<model::Span>& batches = imported.spans;
  for (Segment& segment : imported.timeline.segments) {
    if (segment.phase.work != Work::LoaderWait) continue;
    segment.phase.loader = loader.id;
    if (batches.empty() || batches.back().end < segment.time.start)
      batches.push_back(
          {.kind = model::SpanKind::Batch, .subject = loader.id, .start = segment.time.start});
    batches.back().end = segment.time.end;
    batches.back().cpu = batches.back().length();
  }
  loader.batches = static_cast<int>(batches.size());
  if (loader.summary.workers == 0) loader.fetches = batches;
  for (const model::Span& fetch : loader.fetches)
    loader.fetch_cpu_ms = loader.fetch_ms += to_ms(fetch.length()) / loader.batches;
  imported.timeline.spans = batches;
  imported.timeline.loaders = {std::move(loader)};
}

Survey survey_of(const model::Trace& trace, Interval window, int steps) {
  if (!trace.from_pytorch) return {};
  Survey survey{.is_taken = true,
                .untimed = std::nullopt,
                .operators = group_operators(trace, window),
                .gpu = trace.devices.empty() ? "" : trace.devices.front().name};
  survey.peak = peak_of_gpu(survey.gpu);
  for (model::OperatorGroup& group : survey.operators) {
    for (double* amount : {&group.calls, &group.chained_calls, &group.ms, &group.layout_ms})
      *amount /= steps;
  }
  return survey;
}

}  // namespace

ImportedTrace import_trace(model::Trace& trace) {
  static const model::Sources no_sources;
  static const attribution::Program no_program(no_sources);
  const Operations operations = find_operations(trace);
  const TraceSteps steps = find_trace_steps(trace, operations);
  const int count = std::max(steps.count(), 1);
  attribution::StackReader reader(trace.stacks, std::nullopt, false);
  const HostActivity host = find_host_activity(trace, operations, steps.window, count, reader);

  ImportedTrace imported{{},
                         steps.seen,
                         steps.warmup,
                         {.origin = Origin::Trace,
                          .stacks = trace.stacks,
                          .program = no_program,
                          .rank = trace.rank.value_or(0),
                          .steps = {.source = steps.source, .learns = true, .ends = steps.bounds},
                          .steady = {steps.window, 1, count},
                          .step_ms = to_ms(steps.window.length()) / count,
                          .collectives = collectives_of(trace, operations)}};
  Timeline& timeline = imported.timeline;
  timeline.setup.world_size = trace.world_size.value_or(1);
  if (!trace.from_pytorch) timeline.setup.framework = model::Framework::TensorFlowOrJax;
  for (const HostStretch& stretch : host.stretches)
    timeline.segments.push_back({stretch.time, {.work = stretch.work, .stack = stretch.stack}});
  if (auto loader = traced_loader(trace, operations, steps.window))
    add_batches(std::move(*loader), imported);
  if (!trace.device_events.empty()) {
    timeline.device_name = "the GPU";
    timeline.device = time_devices(trace, operations, steps, host);
  }
  timeline.survey = survey_of(trace, steps.window, count);
  timeline.trace = summarise_trace(trace, operations, steps, host, timeline.device);
  return imported;
}

}  // namespace stoker::timeline

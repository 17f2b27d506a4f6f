#include "timeline/traces/host_activity.h"

#include <array>
#include <limits>
#include <map>
#include <utility>

#include "model/thresholds.h"

namespace stoker::timeline {
namespace {

using Event = model::HostEvent;
using EventKind = model::HostKind;
using attribution::StackReader;
using attribution::StackReading;

using Stretches = std::vector<HostStretch>;

// Where kinds of work overlap, by nesting or on other threads, the first of these counts.
constexpr std::array kPrecedence = {Work::Compile,       Work::LoaderWait, Work::Transfer,
                                    Work::DeviceWait,    Work::Optimizer,  Work::Backward,
                                    Work::Communication, Work::Forward};

bool is_copy_to_device(const model::Trace& trace, const Operation& operation) {
  const std::string_view name = operator_name(trace, *operation.event);
  return operation.copies_in &&
         (operation.event->kind == EventKind::Runtime || name == "aten::to" ||
          name == "aten::copy_" || name == "aten::_to_copy");
}

std::map<Work, std::vector<Interval>> times_by_work(const model::Trace& trace,
                                                    const Operations& operations) {
  std::map<Work, std::vector<Interval>> times;
  for (const Event& event : trace.host_events) {
    if (!operations.thread_counts[event.thread] || event.kind == EventKind::Step) continue;
    const std::optional<Work> work = operations.roles[event.name].work;
    if (work == Work::LoaderWait && trace.from_pytorch && event.thread != operations.main_thread)
      continue;
    if (!work && event.kind != EventKind::Engine) continue;
    std::vector<Interval>& list = times[work.value_or(Work::Forward)];
    if (list.empty() || list.back().end < event.time.end) list.push_back(event.time);
  }
  for (const Operation& operation : operations.all) {
    if (!operations.thread_counts[operation.event->thread]) continue;
    times[is_copy_to_device(trace, operation) ? Work::Transfer : Work::Forward].push_back(
        operation.event->time);
  }
  for (const Wait& wait : operations.waits) times[Work::DeviceWait].push_back(wait.time);
  return times;
}

// The short gaps between operators are the interpreter calling them.
Work work_in_gap(Interval gap, Work before, Work after) {
  if (gap.length() > threshold::kLongestDispatchGap) return Work::Unexplained;
  if (before == after && is_model_work(before)) return before;
  const bool stepping = after == Work::Backward || after == Work::Optimizer;
  return stepping ? after : before == Work::Backward ? before : Work::Forward;
}

Stretches paint(std::map<Work, std::vector<Interval>> times, Interval window) {
  Stretches painted;
  IntervalSet rest({window});
  for (const Work work : kPrecedence) {
    const IntervalSet own = IntervalSet(std::move(times[work])).within(rest);
    for (const Interval part : own.parts()) painted.push_back({part, work});
    rest = rest.without(own);
  }
  std::sort(painted.begin(), painted.end(),
            [](const HostStretch& a, const HostStretch& b) { return a.time.start < b.time.start; });
  painted.push_back({{window.end, window.end}, Work::Forward});
  Stretches filled;
  const auto append = [&](Interval time, Work work) {
    if (time.length() <= 0) return;
    if (filled.empty() || filled.back().work != work) return filled.push_back({time, work});
    filled.back().time.end = time.end;
  };
  HostStretch previous{{window.start, window.start}, Work::Forward};
  for (const HostStretch& next : painted) {
    const Interval gap{previous.time.end, next.time.start};
    append(gap, work_in_gap(gap, previous.work, next.work));
    append(next.time, next.work);
    previous = next;
  }
  return filled;
}

// The moments at which the main thread's Python stack changes.
std::vector<std::pair<Nanos, model::StackId>> stack_changes(model::Trace& trace,
                                                            const Operations& operations) {
  std::vector<std::pair<Nanos, model::StackId>> changes;
  std::vector<std::pair<Nanos, model::StackId>> open;
  const auto innermost = [&] { return open.empty() ? model::kNoStack : open.back().second; };
  const auto close_until = [&](Nanos time) {
    while (!open.empty() && open.back().first <= time) {
      const Nanos end = open.back().first;
      open.pop_back();
      changes.emplace_back(end, innermost());
    }
  };
  for (const Event& event : trace.host_events) {
    const bool is_call = event.kind == EventKind::Python;
    const bool has_stack = event.kind != EventKind::Runtime && event.link != model::kNoStack;
    if (event.thread != operations.main_thread || (!is_call && !has_stack)) continue;
    close_until(event.time.start);
    if (open.size() >= threshold::kDeepestTracedStack) continue;
    open.emplace_back(open.empty() ? event.time.end : std::min(event.time.end, open.back().first),
                      is_call ? trace.stacks.push(innermost(), event.link) : event.link);
    changes.emplace_back(event.time.start, innermost());
  }
  close_until(std::numeric_limits<Nanos>::max());
  return changes;
}

Work work_under(const StackReading& reading, Work painted) {
  const Work read = reading.work.value_or(Work::Python);
  const bool claims = read == Work::Checkpoint || read == Work::Logging || read == Work::Compile;
  if (painted == Work::Unexplained) return read == Work::Debug ? painted : read;
  if (painted != Work::Forward) return painted;
  return claims || read == Work::Optimizer || read == Work::Backward || read == Work::LoaderWait
             ? read
             : painted;
}

Stretches with_stacks(const Stretches& plain, model::Trace& trace, const Operations& operations,
                      StackReader& reader) {
  const auto changes = stack_changes(trace, operations);
  if (changes.empty()) return plain;
  Stretches cut;
  auto change = changes.begin();
  model::StackId stack = model::kNoStack;
  for (const HostStretch& stretch : plain) {
    for (Nanos start = stretch.time.start; start < stretch.time.end; start = cut.back().time.end) {
      for (; change != changes.end() && change->first <= start; ++change) stack = change->second;
      const Nanos end =
          change == changes.end() ? stretch.time.end : std::min(change->first, stretch.time.end);
      cut.push_back({{start, end}, work_under(reader.read(stack), stretch.work), stack});
    }
  }
  return cut;
}

// Gloo works on threads of its own, and the training thread shows nothing while it waits for them.
void find_waits_for_gloo(Stretches& stretches, const model::Trace& trace,
                         const Operations& operations) {
  std::vector<Interval> running;
  for (const Event& event : trace.host_events) {
    if (operations.roles[event.name].is_background_collective) running.push_back(event.time);
  }
  const IntervalSet collectives(std::move(running));
  Work latest = Work::Unexplained;
  for (HostStretch& stretch : stretches) {
    const bool may_wait = stretch.work == Work::Unexplained;
    const bool follows_a_call = latest == Work::Backward || latest == Work::Communication;
    if (may_wait && follows_a_call && 2 * collectives.overlap(stretch.time) > stretch.time.length())
      stretch.work = Work::Communication;
    latest = stretch.work;
  }
}

// One slow call may be a hiccup of the host's, so an operator must be slow in most steps.
std::vector<const Operation*> find_cpu_operators(const Operations& operations, Interval window,
                                                 int steps, const IntervalSet& model_work) {
  std::map<model::NameId, std::vector<const Operation*>> slow;
  std::map<model::NameId, std::size_t> quick;
  for (const Operation& operation : operations.all) {
    const Event& event = *operation.event;
    if (!operations.thread_counts[event.thread] || operation.calls_runtime ||
        !operations.roles[event.name].may_be_cpu_operator || !window.contains(event.time.start) ||
        !model_work.contains(event.time.start)) {
      continue;
    }
    if (event.time.length() >= threshold::kShortestCpuOperator) {
      slow[event.name].push_back(&operation);
    } else {
      ++quick[event.name];
    }
  }
  std::vector<const Operation*> found;
  for (const auto& [name, calls] : slow) {
    if (2 * std::ssize(calls) > steps && threshold::kMostQuickPerSlow * calls.size() >= quick[name])
      found.insert(found.end(), calls.begin(), calls.end());
  }
  return found;
}

}  // namespace

HostActivity find_host_activity(model::Trace& trace, const Operations& operations, Interval window,
                                int steps, StackReader& reader) {
  Stretches plain = paint(times_by_work(trace, operations), window);
  find_waits_for_gloo(plain, trace, operations);
  HostActivity activity{with_stacks(plain, trace, operations, reader)};
  std::vector<Interval> times;
  for (const Wait& wait : operations.waits) {
    if (wait.is_synchronisation) times.push_back(wait.time);
  }
  activity.synchronising = IntervalSet(std::exchange(times, {}));
  if (trace.device_events.empty()) return activity;

  for (const HostStretch& stretch : activity.stretches) {
    if (is_model_work(stretch.work)) times.push_back(stretch.time);
  }
  activity.cpu_operators =
      find_cpu_operators(operations, window, steps, IntervalSet(std::exchange(times, {})));
  for (const Operation* operation : activity.cpu_operators) times.push_back(operation->event->time);
  activity.in_cpu_operators = IntervalSet(std::move(times));
  return activity;
}

}  // namespace stoker::timeline

#include "ledger/whole_run.h"

#include <algorithm>

#include "attribution/activities.h"
#include "base/statistics.h"

namespace stoker::ledger {
namespace {

using model::PaceSummary;
using model::RunPart;

IntervalSet times_of(const Facts& facts, model::SpanKind kind) {
  std::vector<Interval> times;
  for (const model::Span& span : facts.spans) {
    if (span.kind == kind && span.thread == facts.steps.thread) times.push_back(span.interval());
  }
  return IntervalSet(std::move(times));
}

// The seconds that each stack stands for. The rate of sampling changes as processes come and go.
std::map<model::StackId, double> seconds_by_stack(const Facts& facts, const IntervalSet& times) {
  std::map<model::StackId, double> seconds;
  const model::Sample* last = nullptr;
  for (const model::Sample& sample : facts.samples) {
    if (sample.thread != facts.machine.trainer.pid) continue;
    if (last != nullptr)
      seconds[sample.stack] += to_seconds(times.overlap({last->time, sample.time}));
    if (times.empty() || sample.time > times.parts().back().end) break;
    last = &sample;
  }
  return seconds;
}

// A scan of the data set is the fault of the line that asks for every item.
const model::Frame* line_that_asks(model::Stack stack) {
  stack.erase(std::ranges::find_if(stack,
                                   [](const model::Frame* frame) {
                                     return frame->function.starts_with("__getitem");
                                   }),
              stack.end());
  const int user = model::innermost_user_frame(stack);
  return user < 0 ? nullptr : stack[user];
}

double import_seconds_in(const Facts& facts, const IntervalSet& times) {
  double importing = 0;
  for (const auto& [id, seconds] : seconds_by_stack(facts, times))
    importing += attribution::is_importing(facts.stacks.stack(id)) ? seconds : 0;
  return importing;
}

Nanos training_began(const Facts& facts) {
  for (const PaceSummary& pace : facts.course.summaries) {
    if (pace.backward_passes + pace.updates > 0) return pace.first_update.value_or(pace.time.start);
  }
  return facts.steps.first_start;
}

}  // namespace

std::optional<StartUp> start_up_of(const Facts& facts) {
  if (!facts.course.has_beginning) return std::nullopt;
  const Nanos end = std::max(facts.steps.first_start,
                             facts.steps.ends.front() - from_seconds(facts.step_ms / 1000));
  const IntervalSet times = IntervalSet({{facts.course.life.start, end}})
                                .without(facts.course.pauses)
                                .without(times_of(facts, model::SpanKind::Compile));
  StartUp start{to_seconds(times.length()), import_seconds_in(facts, times)};
  if (!facts.samples.empty())
    start.seconds_before_python = to_seconds(times.overlap({0, facts.samples.front().time}));
  std::map<std::pair<std::string, int>, StartUp::Line> lines;
  for (const auto& [id, seconds] : largest_first(seconds_by_stack(facts, times))) {
    const model::Stack stack = facts.stacks.stack(id);
    const model::Frame* user = line_that_asks(stack);
    if (attribution::is_importing(stack)) continue;
    if (attribution::builds_extension(stack)) {
      start.seconds -= seconds;
    } else if (user != nullptr)
      lines.try_emplace({user->file, user->line}, StartUp::Line{user, 0, stack})
          .first->second.seconds += seconds;
  }
  for (auto& [place, line] : lines) start.lines.push_back(std::move(line));
  std::ranges::stable_sort(start.lines, std::greater(), &StartUp::Line::seconds);
  return start;
}

model::RunSeconds seconds_by_part(const Facts& facts) {
  if (facts.origin != Origin::Hook) return {};
  const timeline::Course& course = facts.course;
  const Interval window = facts.steady.window;
  const Nanos first = std::clamp(training_began(facts), course.life.start,
                                 std::max(window.start, course.life.start));
  const Nanos last = facts.steps.ends.back();
  const IntervalSet awake =
      IntervalSet({{course.life.start, std::max(course.life.end, last)}}).without(course.pauses);
  // Steps before a pause are like any others, though the steady state may lie after it.
  const Nanos warm = !course.has_beginning                              ? first
                     : course.pauses.overlap({first, window.start}) > 0 ? facts.steps.ends.front()
                                                                        : window.start;

  model::RunSeconds parts;
  parts[RunPart::Imports] =
      course.has_beginning ? import_seconds_in(facts, awake.within(IntervalSet({{0, first}}))) : 0;
  parts[RunPart::StartUp] = to_seconds(awake.overlap({0, first})) - parts[RunPart::Imports];
  parts[RunPart::WarmUp] = to_seconds(awake.overlap({first, warm}));
  parts[RunPart::Steps] = to_seconds(awake.overlap({warm, last}));
  parts[RunPart::Ending] = to_seconds(awake.overlap({last, course.life.end}));
  parts[RunPart::Idle] = to_seconds(course.pauses.overlap(course.life));

  const auto take = [&](RunPart part, RunPart from, double seconds) {
    seconds = std::min(seconds, parts[from]);
    parts[from] -= seconds;
    parts[part] += seconds;
  };
  model::Buckets steady_ms = facts.ledger.by_bucket(&Charge::ms);
  const IntervalSet saves = times_of(facts, model::SpanKind::Save);
  // Steps whose detail is gone are taken to be like the steady ones.
  const double like_steady =
      facts.steady.steps + (course.has_beginning ? 0 : to_ms(window.start - first) / facts.step_ms);
  for (const auto& [part, bucket, times] :
       {std::tuple(RunPart::Saves, model::Bucket::Checkpoint, saves),
        {RunPart::Evaluation, model::Bucket::Evaluation, facts.steps.evaluation.without(saves)}}) {
    const IntervalSet outside = times.within(awake).without(
        IntervalSet({{course.has_beginning ? window.start : 0, window.end}}));
    take(part, RunPart::Steps,
         steady_ms[bucket] * like_steady / 1000 + to_seconds(outside.overlap({warm, last})));
    take(part, RunPart::WarmUp, to_seconds(outside.overlap({first, warm})));
    take(part, RunPart::Ending, to_seconds(outside.overlap({last, course.life.end})));
  }
  return parts;
}

Stretch stretch_of(const PaceSummary& pace, double steps) {
  Stretch stretch{pace.time, steps, to_ms(pace.time.length()) / steps};
  double rest_ms = stretch.step_ms;
  for (const auto& [bucket, nanos] : pace.spent)
    rest_ms -= stretch.ms[bucket] = std::min(to_ms(nanos) / steps, rest_ms);
  stretch.ms[model::Bucket::Unexplained] = rest_ms;
  return stretch;
}

// Summaries count events, so the steps that are still there in detail say how many make a step.
std::vector<Stretch> summarised_stretches(const Facts& facts) {
  if (facts.course.summaries.empty()) return {};
  PaceSummary steady;
  for (const model::Span& span : facts.spans) {
    if (facts.steady.window.contains(span.start)) steady.add(span);
  }
  const auto counted = steady.updates >= facts.steady.steps / 2 ? &PaceSummary::updates
                       : steady.backward_passes > 0             ? &PaceSummary::backward_passes
                                                                : &PaceSummary::batches;
  std::vector<Stretch> stretches;
  for (PaceSummary pace : facts.course.summaries) {
    if (stretches.empty() && pace.first_update)
      pace.time.start = std::clamp(*pace.first_update, pace.time.start, pace.time.end);
    const double steps = ratio(pace.*counted, facts.per_step(steady.*counted));
    if (steps > 0 && pace.time.length() > 0) stretches.push_back(stretch_of(pace, steps));
  }
  return stretches;
}

std::optional<double> steps_per_epoch(const Facts& facts) {
  if (facts.loaders.empty()) return std::nullopt;
  const Loader& main = facts.loaders.front();
  if (!main.summary.batches_per_epoch || main.training_batches == 0) return std::nullopt;
  return *main.summary.batches_per_epoch / facts.per_step(main.training_batches);
}

double steps_in_whole_run(const Facts& facts) {
  double summarised = 0;
  for (const Stretch& stretch : summarised_stretches(facts)) summarised += stretch.steps;
  const double seen =
      std::max<double>(summarised, std::max<int>(facts.steps.ends.size(), facts.steady.steps));
  return facts.has_ended ? seen : std::max(seen, steps_per_epoch(facts).value_or(0));
}

}  // namespace stoker::ledger

#include <algorithm>

#include "attribution/activities.h"
#include "attribution/libraries.h"
#include "model/thresholds.h"
#include "timeline/hook/import.h"

namespace stoker::timeline {
namespace {

struct Doing {
  bool lacks_gradients = false;
  bool runs_model = false;
  bool gathers_experience = false;  // A rollout needs no gradients either, and is training.
};

Doing doing_in(const model::Stack& stack, const attribution::Program& program) {
  const auto any = [&](const auto& test) {
    return std::ranges::any_of(stack, [&](const model::Frame* frame) { return test(*frame); });
  };
  return {attribution::runs_without_gradients(stack, program), any(attribution::is_module_call),
          attribution::steps_environment(stack, program) ||
              any([](const model::Frame& frame) { return frame.function == "generate"; })};
}

// The samples from one backward pass to the next.
struct Between {
  std::vector<Nanos> without_gradients;
  bool runs_model = false;
  bool gathers_experience = false;
};

}  // namespace

IntervalSet evaluation_without_loader(const Timeline& timeline) {
  const std::vector<const model::Span*> passes = timeline.steady_spans(model::SpanKind::Backward);
  const std::vector<const model::Sample*> samples = timeline.steady_samples();
  if (passes.empty() || samples.empty()) return {};
  std::unordered_map<model::StackId, Doing> doings;
  std::map<std::ptrdiff_t, Between> gaps;
  for (const model::Sample* sample : samples) {
    const auto [known, added] = doings.try_emplace(sample->stack);
    if (added) known->second = doing_in(timeline.stacks.stack(sample->stack), timeline.program);
    const Doing& doing = known->second;
    if (!doing.lacks_gradients && !doing.gathers_experience) continue;
    Between& gap = gaps[std::ranges::upper_bound(passes, sample->time, {}, &model::Span::start) -
                        passes.begin()];
    gap.gathers_experience |= doing.gathers_experience;
    if (!doing.lacks_gradients || timeline.steps.evaluation.contains(sample->time)) continue;
    gap.without_gradients.push_back(sample->time);
    gap.runs_model |= doing.runs_model;
  }
  std::erase_if(gaps, [](const auto& each) { return !each.second.runs_model; });
  // What comes in most steps is part of them, as a teacher's forward pass is.
  if (gaps.size() > threshold::kMostly * timeline.steady.steps) return {};

  const Nanos spacing = timeline.steady.window.length() / std::ssize(samples);
  std::vector<Interval> times;
  for (const auto& [pass, gap] : gaps) {
    const std::vector<Nanos>& seen = gap.without_gradients;
    if (gap.gathers_experience || std::ssize(seen) < threshold::kFewestSamplesOfEvaluation)
      continue;
    times.push_back({seen.front() - spacing / 2, seen.back() + spacing / 2});
  }
  return IntervalSet(std::move(times));
}

}  // namespace stoker::timeline

#include "diagnose/frameworks/overhead.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/statistics.h"
#include "diagnose/libraries.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::frameworks {
namespace {

constexpr double kManyBriefRuns = 4;  // In one step.

bool passes_through(const model::Stack& stack, const Pattern& place) {
  return std::any_of(stack.begin(), stack.end(), [&](const model::Frame* frame) {
    return place.found_in(frame->file + ":" + frame->function);
  });
}

struct Role {
  std::optional<Overhead> kind;
  bool needs_gil = true;  // Kernels run without it.
};

Role role_of(const Training& training, const Charge& charge, bool runs_are_many) {
  static const Pattern session(R"(/client/session\.py:)");
  static const Pattern running(R"(/client/session\.py:_do_run$)");
  static const Pattern graph(
      R"(/polymorphic_function/(tracing_compilation|concrete_function)\.py|/polymorphic_function\.py:_call$)");
  static const Pattern loop(R"(keras/src/(backend/\w+/trainer|engine/training)\.py:)");
  static const Pattern step(R"(:(train|test|predict)_step$)");
  static const Pattern function(R"(/polymorphic_function\.py:__call__$)");
  const model::Stack stack = training.run.stacks.stack(charge.stack);
  const bool is_step = training.steps.framework.calls_compiled_at(*charge.user);
  if (passes_through(stack, session)) {
    if (runs_are_many && !is_step) return {Overhead::BriefRun, false};
    return {Overhead::Feed, passes_through(stack, running)};
  }
  if (passes_through(stack, graph)) return {Overhead::Call};
  const model::Stack callees(std::find(stack.rbegin(), stack.rend(), charge.user).base(),
                             stack.end());
  if (passes_through(callees, step)) return {Overhead::Dispatch};
  if (passes_through(callees, loop) || passes_through(callees, function)) return {Overhead::Call};
  if (std::any_of(callees.begin(), callees.end(), [](auto* f) { return is_graph_framework(*f); }))
    return {Overhead::Dispatch};
  return {is_step ? std::optional(Overhead::Call) : std::nullopt};
}

// The stacks that count as the model's, and not also as the user's own Python.
std::map<model::StackId, const Charge*> stacks_of_model(const Ledger& ledger) {
  std::map<model::StackId, const Charge*> stacks;
  for (const Charge& charge : ledger.charges()) {
    if (is_model_work(charge.work) && charge.user != nullptr) stacks[charge.stack] = &charge;
  }
  for (const Work work : {Work::Python, Work::Logging, Work::Checkpoint, Work::Compile}) {
    for (const Charge* charge : ledger.of(work)) stacks.erase(charge->stack);
  }
  return stacks;
}

}  // namespace

std::vector<Charge> overhead_of(const Training& training, Overhead kind) {
  const bool runs_are_many = brief_runs_per_step(training) >= kManyBriefRuns;
  std::map<model::StackId, std::pair<Charge, bool>> found;
  for (const auto& [stack, charge] : stacks_of_model(training.ledger)) {
    const Role role = role_of(training, *charge, runs_are_many);
    if (role.kind == kind)
      found[stack] = {{.work = charge->work, .stack = stack, .user = charge->user}, role.needs_gil};
  }
  int samples = 0;
  auto segment = training.segments.begin();
  for (const model::Sample& sample : training.process.samples) {
    if (sample.thread != training.steps.thread || !training.steady.window.contains(sample.time))
      continue;
    ++samples;
    while (segment->time.end <= sample.time) ++segment;
    const Phase& phase = segment->phase;
    const auto entry = found.find(sample.stack);
    // A wait for a CPU is the host's fault, and is charged to it.
    if (entry == found.end() || phase.overlapped ||
        !(phase.is_gap() || is_model_work(phase.work)) ||
        sample.state == model::ThreadState::WaitingForCpu) {
      continue;
    }
    auto& [charge, needs_gil] = entry->second;
    charge.samples += !needs_gil || sample.gil == model::Gil::Held;
  }
  std::vector<Charge> charges;
  double counted = 0;
  for (auto& [stack, entry] : found) {
    Charge& charge = entry.first;
    charge.ms = charge.exposed_ms = training.step_ms * ratio(charge.samples, samples);
    counted += charge.samples;
    if (charge.samples > 0) charges.push_back(charge);
  }
  return counted >= threshold::kFewestSamples ? charges : std::vector<Charge>();
}

Charges pointers_to(const std::vector<Charge>& charges) {
  Charges pointers;
  for (const Charge& charge : charges) pointers.push_back(&charge);
  return pointers;
}

double brief_runs_per_step(const Training& training) {
  double runs = 0;
  for (const model::Span* step : training.steady_spans(model::SpanKind::Optimizer))
    runs += std::max<double>(step->count - 1, 0);
  return training.per_step(runs);
}

}  // namespace stoker::diagnose::frameworks

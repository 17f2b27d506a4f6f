#include "ledger/overhead.h"

#include <algorithm>

#include "attribution/libraries.h"
#include "base/pattern.h"
#include "base/statistics.h"
#include "model/thresholds.h"

namespace stoker::ledger {
namespace {

bool passes_through(const model::Stack& stack, const Pattern& place) {
  return std::any_of(stack.begin(), stack.end(), [&](const model::Frame* frame) {
    return place.found_in(frame->file + ":" + frame->function);
  });
}

struct Role {
  std::optional<Overhead> kind;
  bool needs_gil = true;  // Kernels run without it.
};

Role role_of(const Facts& facts, const Charge& charge, bool runs_are_many) {
  static const Pattern session(R"(/client/session\.py:)");
  static const Pattern running(R"(/client/session\.py:_do_run$)");
  static const Pattern graph(
      R"(/polymorphic_function/(tracing_compilation|concrete_function)\.py|/polymorphic_function\.py:_call$)");
  static const Pattern loop(R"(keras/src/(backend/\w+/trainer|engine/training)\.py:)");
  static const Pattern step(R"(:(train|test|predict)_step$)");
  static const Pattern function(R"(/polymorphic_function\.py:__call__$)");
  const model::Stack stack = facts.stacks.stack(charge.stack);
  const bool is_step = facts.setup.compiled_calls.contains(*charge.user);
  if (passes_through(stack, session)) {
    if (runs_are_many && !is_step) return {Overhead::BriefRun, false};
    return {Overhead::Feed, passes_through(stack, running)};
  }
  if (passes_through(stack, graph)) return {Overhead::Call};
  const model::Stack callees(std::find(stack.rbegin(), stack.rend(), charge.user).base(),
                             stack.end());
  if (passes_through(callees, step)) return {Overhead::Dispatch};
  if (passes_through(callees, loop) || passes_through(callees, function)) return {Overhead::Call};
  if (std::any_of(callees.begin(), callees.end(),
                  [](auto* f) { return attribution::is_graph_framework(*f); }))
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

Entries overhead_of(const Facts& facts, Overhead kind) {
  if (facts.setup.is_pytorch() || facts.samples.empty()) return {};
  const bool runs_are_many = brief_runs_per_step(facts) >= threshold::kManyBriefRuns;
  std::map<model::StackId, std::pair<LedgerEntry, bool>> found;
  for (const auto& [stack, charge] : stacks_of_model(facts.ledger)) {
    const Role role = role_of(facts, *charge, runs_are_many);
    if (role.kind == kind) found.insert({stack, {{charge}, role.needs_gil}});
  }
  const std::vector<const model::Sample*> samples = facts.steady_samples();
  int counted = 0;
  auto segment = facts.segments.begin();
  for (const model::Sample* sample : samples) {
    while (segment->time.end <= sample->time) ++segment;
    const Phase& phase = segment->phase;
    const auto own = found.find(sample->stack);
    // A wait for a CPU is the host's fault, and is charged to it.
    if (own == found.end() || phase.overlapped || !(phase.is_gap() || is_model_work(phase.work)) ||
        sample->state == model::ThreadState::WaitingForCpu)
      continue;
    auto& [entry, needs_gil] = own->second;
    if (needs_gil && sample->gil != model::Gil::Held) continue;
    entry.ms += facts.step_ms / samples.size();
    ++counted;
  }
  Entries entries;
  for (const auto& [stack, own] : found) {
    if (own.first.ms > 0 && counted >= threshold::kFewestSamples) entries.push_back(own.first);
  }
  return entries;
}

double brief_runs_per_step(const Facts& facts) {
  double runs = 0;
  for (const model::Span* step : facts.steady_spans(model::SpanKind::Optimizer))
    runs += std::max<double>(step->count - 1, 0);
  return facts.per_step(runs);
}

}  // namespace stoker::ledger

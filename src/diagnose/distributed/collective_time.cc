#include <algorithm>

#include "base/statistics.h"
#include "diagnose/distributed/collectives.h"
#include "diagnose/distributed/frames.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose {
namespace {

using model::Span;
using model::SpanKind;

constexpr std::size_t kMostPassesCompared = 2000;

// Gloo holds the host from the last gradient to the pass's end.
Nanos wait_in(const Span& pass) {
  return pass.has(model::kSynchronised) && pass.cpu > 0
             ? std::max<Nanos>(pass.length() - pass.cpu, 0)
             : 0;
}

// NCCL returns at once, and holds the device's stream between the same two points.
std::optional<double> wait_on_device_ms(const Training& training) {
  const Span* arrival = nullptr;
  double nanos = 0;
  int count = 0;
  for (const Span& mark : training.process.spans) {
    if (mark.kind != SpanKind::DeviceMark || !training.steady.window.contains(mark.start)) continue;
    if (arrival != nullptr && arrival->subject == mark.subject) {
      nanos += std::max<Nanos>(mark.inner - arrival->inner, 0);
      ++count;
    }
    arrival = mark.has(model::kArrival) ? &mark : nullptr;
  }
  if (count == 0) return std::nullopt;
  return to_ms(nanos / count) * training.per_step(training.steady_spans(SpanKind::Backward).size());
}

double wait_on_host_ms(const Training& training) {
  double nanos = 0;
  for (const Span* pass : training.steady_spans(SpanKind::Backward)) nanos += wait_in(*pass);
  return training.per_step(to_ms(nanos));
}

}  // namespace

int world_size_of(const model::Process& process) {
  std::int64_t size = 1;
  for (const model::Note* note : process.notes_on("trainer"))
    size = std::max(size, note->integer("world_size").value_or(1));
  return static_cast<int>(std::min<std::int64_t>(size, 1 << 20));
}

void charge_collectives(Training& training) {
  if (world_size_of(training.process) == 1) return;
  training.ledger.change_each([&](Charge& charge) {
    if (is_model_work(charge.work) && is_in_collective(training.run.stacks.stack(charge.stack)))
      charge.work = Work::Communication;
  });
  // Samples in the engine itself, and in none of the user's hooks, are where the wait fell.
  const auto in_engine = [&](const Charge& charge) {
    const model::Stack stack = training.run.stacks.stack(charge.stack);
    return charge.work == Work::Backward &&
           (stack.empty() || !model::is_user_file(stack.back()->file));
  };
  training.ledger.reassign(
      in_engine, Work::Communication,
      std::min(ratio(wait_on_host_ms(training), total_ms(training.ledger.where(in_engine))), 1.0));
}

CollectiveTime time_collectives(const Training& training) {
  CollectiveTime time{world_size_of(training.process)};
  if (time.world_size == 1) return time;
  const Charges charges = training.ledger.of(Work::Communication);
  const std::optional<double> on_device = wait_on_device_ms(training);
  time.after_backward_ms = on_device.value_or(wait_on_host_ms(training));
  time.total_ms = on_device ? *on_device : exposed_ms(charges);
  time.where = rules::finding_for("", "", training, charges).where;

  const std::vector<Nanos>& ends = training.steps.ends;
  const int last = training.steady.first_step + training.steady.steps;
  const int first =
      std::max(training.steady.first_step, last - static_cast<int>(kMostPassesCompared));
  for (int step = first; step < last; ++step)
    time.own_ms.push_back(to_ms(ends[step] - ends[step - 1]));
  for (const Span* pass : training.steady_spans(SpanKind::Backward)) {
    time.reductions_per_step += training.per_step(pass->has(model::kSynchronised));
    const int step = training.steps.step_at(pass->end) - first;
    if (wait_in(*pass) == 0 || training.device || step < 0 || step >= std::ssize(time.own_ms))
      continue;
    time.by_pass[pass->subject] = wait_in(*pass);
    time.own_ms[step] -= to_ms(wait_in(*pass));
  }
  // Waits that only samples saw cannot be dated, so they are spread over the steps.
  const double undated_ms = time.total_ms - (time.by_pass.empty() ? 0 : time.after_backward_ms);
  for (double& ms : time.own_ms) ms = std::max(ms - undated_ms, 0.0);
  return time;
}

}  // namespace stoker::diagnose

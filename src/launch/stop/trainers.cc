#include "launch/stop/trainers.h"

#include <algorithm>

#include "base/text.h"

namespace stoker::launch::stop {
namespace {

// For a Python that runs without the hook, and so sends no events.
bool was_sampled_learning(const model::Run& run, const model::Process& process, Nanos since) {
  std::set<model::StackId> stacks;
  for (const model::Sample& sample : process.samples) {
    if (sample.time > since) stacks.insert(sample.stack);
  }
  const auto learns = [](const model::Frame* frame) {
    return (frame->function == "backward" && contains(frame->file, "/torch/autograd/")) ||
           (frame->function == "step" && contains(frame->file, "/torch/optim/"));
  };
  return std::any_of(stacks.begin(), stacks.end(), [&](model::StackId id) {
    const model::Stack stack = run.stacks.stack(id);
    return std::any_of(stack.begin(), stack.end(), learns);
  });
}

}  // namespace

Trainers trainers_in(const model::Run& run, Nanos since) {
  using model::SpanKind;
  Trainers found;
  std::set<int> take_batches;
  for (const model::Process& process : run.processes) {
    for (const model::Span& span : process.spans) {
      if (span.kind == SpanKind::WorkerStarted) found.workers.insert(static_cast<int>(span.count));
      if (span.end <= since) continue;
      if (span.kind == SpanKind::Batch) take_batches.insert(process.pid);
      if (span.kind == SpanKind::Backward || span.kind == SpanKind::Optimizer)
        found.pids.insert(process.pid);
    }
    if (process.spans.empty() && was_sampled_learning(run, process, since))
      found.pids.insert(process.pid);
  }
  // Beside a process that learns, one that only takes batches feeds it or evaluates for it.
  if (found.pids.empty()) found.pids = take_batches;
  std::erase_if(found.pids, [&](int pid) { return found.workers.contains(pid); });
  return found;
}

}  // namespace stoker::launch::stop

#include "timeline/samples/phases.h"

#include <algorithm>
#include <set>

#include "attribution/libraries.h"
#include "model/evidence/source.h"

namespace stoker::timeline {
namespace {

using model::SpanKind;
using namespace attribution;

struct SeenPhase {
  std::optional<SpanKind> kind;
  const model::Frame* line = nullptr;

  bool operator==(const SeenPhase&) const = default;
};

std::optional<SpanKind> kind_of_frame(const model::Frame& frame) {
  if (model::is_user_file(frame.file)) return std::nullopt;
  if (frame.file.ends_with("torch/utils/data/dataloader.py")) {
    if (frame.function == "__next__") return SpanKind::Batch;
    if (frame.function == "__iter__") return SpanKind::LoaderStart;
    if (frame.function == "_shutdown_workers") return SpanKind::LoaderEnd;
  }
  if (frame.file.ends_with("torch/optim/optimizer.py") && frame.function == "wrapper")
    return SpanKind::Optimizer;
  const std::optional<Work> work = work_of_library(frame);
  if (work == Work::Backward) return SpanKind::Backward;
  return work == Work::Compile ? std::optional(SpanKind::Compile) : std::nullopt;
}

SeenPhase phase_of(const model::Stack& stack) {
  SeenPhase phase;
  for (const model::Frame* frame : stack) {
    const std::optional<SpanKind> kind = kind_of_frame(*frame);
    if (kind && (!phase.kind || kind == SpanKind::Compile || kind == SpanKind::LoaderEnd))
      phase.kind = kind;
    if (!phase.kind && model::is_user_file(frame->file)) phase.line = frame;
  }
  return phase.kind ? phase : SeenPhase{};
}

// Each sample stands for the time up to half-way to its neighbours.
template <typename Classify>
void add_runs(const model::Process& process, const Classify& classify,
              std::map<const model::Frame*, int>& line_numbers, std::vector<model::Span>& spans) {
  const std::vector<model::Sample> samples = main_thread_samples(process);
  SeenPhase current;
  model::Span open;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const SeenPhase phase = classify(samples[i]);
    if (phase != current) {
      open.end = samples[i - 1].time + (samples[i].time - samples[i - 1].time) / 2;
      if (current.kind) spans.push_back(open);
      const int line = line_numbers.try_emplace(phase.line, line_numbers.size() + 1).first->second;
      open = {.kind = phase.kind.value_or(SpanKind::Batch),
              .thread = samples[i].thread,
              .subject = line,
              .start = open.end};
      current = phase;
    }
    ++open.count;
  }
}

}  // namespace

std::vector<model::Sample> main_thread_samples(const model::Process& process) {
  std::vector<model::Sample> samples = process.samples;
  std::erase_if(samples, [&](const model::Sample& each) { return each.thread != process.pid; });
  return samples;
}

std::vector<model::Span> phases_in(const model::Run& run, const model::Process& process,
                                   std::map<const model::Frame*, int>& line_numbers) {
  std::map<model::StackId, SeenPhase> phases;
  std::vector<model::Span> spans;
  add_runs(
      process,
      [&](const model::Sample& sample) {
        const auto [entry, added] = phases.try_emplace(sample.stack);
        if (added) entry->second = phase_of(run.stacks.stack(sample.stack));
        return entry->second;
      },
      line_numbers, spans);
  add_runs(
      process,
      [](const model::Sample& sample) {
        return sample.gil == model::Gil::HeldToCollect ? SeenPhase{SpanKind::Gc} : SeenPhase{};
      },
      line_numbers, spans);
  return spans;
}

std::vector<model::Span> launching_in(const model::Run& run, const model::Process& process) {
  std::map<model::StackId, bool> launches;
  std::map<const model::Frame*, int> no_lines;
  std::vector<model::Span> spans;
  add_runs(
      process,
      [&](const model::Sample& sample) {
        const auto [entry, added] = launches.try_emplace(sample.stack);
        if (added) {
          const model::Stack stack = run.stacks.stack(sample.stack);
          const std::optional<SpanKind> kind = phase_of(stack).kind;
          entry->second = kind == SpanKind::Backward || kind == SpanKind::Optimizer ||
                          std::any_of(stack.begin(), stack.end(), [](const model::Frame* frame) {
                            return is_module_call(*frame);
                          });
        }
        return entry->second ? SeenPhase{SpanKind::Backward} : SeenPhase{};
      },
      no_lines, spans);
  // One stray sample between the forward and the backward pass does not end a step.
  std::vector<model::Span> joined;
  for (const model::Span& span : spans) {
    if (joined.empty() || span.start - joined.back().end > 3 * kMillisecond) {
      joined.push_back(span);
    } else {
      joined.back().end = span.end;
      joined.back().count += span.count;
    }
  }
  return joined;
}

bool is_loader_worker(const model::Run& run, const model::Process& process) {
  std::set<model::StackId> seen;
  for (const model::Sample& sample : process.samples) {
    if (!seen.insert(sample.stack).second) continue;
    for (const model::Frame* frame : run.stacks.stack(sample.stack)) {
      if (frame->function == "_worker_loop") return true;
    }
  }
  return false;
}

}  // namespace stoker::timeline

#pragma once

#include "attribution/program.h"
#include "attribution/work.h"
#include "timeline/course.h"
#include "timeline/device_timeline.h"
#include "timeline/loader.h"
#include "timeline/operators/survey.h"
#include "timeline/setup.h"
#include "timeline/steady_state.h"

namespace stoker::timeline {

using attribution::Work;

// What is known of a stretch of the training thread's time.
struct Phase {
  Work work = Work::Unexplained;  // Where nothing was timed, samples decide.
  int loader = 0;
  bool evaluating = false;
  // Between spans, the nearest of LoaderWait, Backward and Optimizer on either side.
  Work after = Work::Unexplained;
  Work before = Work::Unexplained;
  bool overlapped = false;  // The model ran in the background, whatever the thread was doing.
  model::StackId stack = model::kNoStack;  // If it is known without samples.

  bool is_gap() const { return work == Work::Unexplained; }
  auto operator<=>(const Phase&) const = default;
};

struct Segment {
  Interval time;
  Phase phase;
};

// One collective as a rank saw it. The same key on another rank is the same collective.
using Collectives = std::vector<std::pair<std::uint64_t, Nanos>>;

enum class Origin { Hook, Samples, Trace };

// What one trainer and its device did. An importer for each origin fills in what that can show,
// and leaves the rest empty. It points into the recording or the trace.
struct Timeline {
  Origin origin;
  const model::StackTable& stacks;
  const attribution::Program& program;
  int rank = 0;

  Steps steps;
  SteadyState steady;
  double step_ms = 0;
  std::vector<Segment> segments;                              // They fill the steady state.
  std::span<const model::Span> spans;                         // Of the trainer's whole life.
  std::span<const model::Sample> samples;                     // The same, of all its threads.
  std::vector<std::span<const model::Sample>> other_samples;  // Of processes that do not train.
  Nanos guessed_background = 0;  // The model's time that is only an upper bound.

  std::vector<Loader> loaders;  // The main one first.
  std::string device_name;      // Empty for a job on the CPU.
  std::optional<DeviceTimeline> device;
  Collectives collectives;
  Setup setup;
  Machine machine;
  Survey survey;
  Course course;
  bool has_ended = false;  // By itself, so that its steps are all that it takes.

  std::optional<model::TraceSummary> trace;
  std::optional<double> profiler_ms;  // What a profiler added to the step, where that is known.

  bool is_on_device() const { return !device_name.empty(); }
  // On a device that could not be timed, no wait is known to cost anything.
  bool costs_are_known() const { return !is_on_device() || device.has_value(); }
  bool has_data_loader() const {
    return std::ranges::count(loaders, Loader::Kind::DataLoader, &Loader::kind) > 0;
  }
  double per_step(double count) const { return count / steady.steps; }

  // Of the training thread, in the steady state.
  std::vector<const model::Span*> steady_spans(model::SpanKind kind) const;
  std::vector<const model::Sample*> steady_samples() const;
  // Of the segment in which the host queued this work; null outside the steady state.
  const Phase* phase_of(const DeviceTimeline::Work& work) const;
  // Whether the model runs as a graph or a compiled step, whose parts cannot be timed.
  bool has_whole_steps() const;
  // The share of the steady state's backward passes that had this flag.
  double share_of_passes_with(model::SpanFlag flag) const;
};

// TensorFlow, JAX and CUDA graphs report in the spans that PyTorch uses:
//
// - An Optimizer or Backward span with a `count` is one call of a compiled step, which cannot be
//   divided. Under a Session, `count` is one more than the brief runs since the step before.
// - JAX's calls return early, so its spans have no length. `inner` is how long the step before is
//   known to have run on, and `cpu` is the CPU time that other threads have had since.
// - A Fetch span is a call from a graph to Python: by an input pipeline if `subject` is 0, else by
//   the model. `inner` and `cpu` are sums over all such calls since the last that was reported.
inline bool is_whole_step(const model::Span& span) {
  return is_update_span(span) && span.count > 0;
}
inline bool is_called_by_model(const model::Span& fetch) { return fetch.subject != 0; }

// Gloo holds the host from the last gradient to the pass's end.
inline Nanos wait_for_ranks_in(const model::Span& pass) {
  return pass.has(model::kSynchronised) && pass.cpu > 0
             ? std::max<Nanos>(pass.length() - pass.cpu, 0)
             : 0;
}

// As a thread is while it waits for a result.
inline bool is_blocked(const model::Sample& sample) {
  return sample.state == model::ThreadState::WaitingForLock && sample.gil != model::Gil::Held;
}

}  // namespace stoker::timeline

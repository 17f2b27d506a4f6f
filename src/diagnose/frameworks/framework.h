#pragma once

#include <optional>
#include <set>

#include "model/run.h"

// What the hook's adapters for TensorFlow and JAX report, in the spans that PyTorch's uses:
//
// - An Optimizer or Backward span with a `count` is one call of a compiled step, which cannot be
//   divided. Under a Session, `count` is one more than the brief runs since the step before.
// - JAX's calls return early, so its spans have no length. `inner` is how long the step before is
//   known to have run on, and `cpu` is the CPU time that other threads have had since.
// - A Fetch span is a call from a graph to Python: by an input pipeline if `subject` is 0, else by
//   the model. `inner` and `cpu` are sums over all such calls since the last that was reported.
namespace stoker::diagnose::frameworks {

struct Framework {
  enum class Kind { PyTorch, TensorFlow, Jax };

  Kind kind = Kind::PyTorch;
  bool uses_sessions = false;
  std::optional<model::Frame> eager_gradient;  // Where the loop takes gradients outside any graph.
  std::set<model::Frame> compiled_calls;

  bool is_pytorch() const { return kind == Kind::PyTorch; }
  bool is_jax() const { return kind == Kind::Jax; }
  bool calls_compiled_at(const model::Frame& frame) const { return compiled_calls.contains(frame); }
};

// The one that trains. Jobs import others for their data or their logs.
Framework framework_of(const model::Process& process);

bool is_whole_step(const model::Span& span);
bool is_called_by_model(const model::Span& fetch);

// As a thread is while it waits for a result.
bool is_blocked(const model::Sample& sample);

}  // namespace stoker::diagnose::frameworks

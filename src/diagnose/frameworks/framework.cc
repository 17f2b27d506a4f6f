#include "diagnose/frameworks/framework.h"

namespace stoker::diagnose::frameworks {

Framework framework_of(const model::Process& process) {
  using Kind = Framework::Kind;
  Framework framework;
  std::set<std::string> imported;
  for (const model::Note* note : process.notes_on("framework")) imported.insert(note->text("name"));
  // A loop that only predicts takes its steps from its batches.
  if (imported.contains("tensorflow") && !imported.contains("torch"))
    framework.kind = process.notes_on("compiled_call").empty() ? Kind::TensorFlow : Kind::Jax;
  for (const model::Note* note : process.notes_on("step")) {
    framework.kind = note->text("framework") == "jax" ? Kind::Jax : Kind::TensorFlow;
    framework.uses_sessions |= note->text("style") == "session";
    const std::optional<model::Frame> place = note->place();
    // The last, since a script may try one step eagerly before it compiles its loop.
    framework.eager_gradient = note->text("style") == "eager" ? place : std::nullopt;
    if (place && !framework.eager_gradient) framework.compiled_calls.insert(*place);
  }
  for (const model::Note* note : process.notes_on("compiled_call")) {
    if (const auto place = note->place()) framework.compiled_calls.insert(*place);
  }
  return framework;
}

bool is_whole_step(const model::Span& span) {
  return (span.kind == model::SpanKind::Optimizer || span.kind == model::SpanKind::Backward) &&
         span.count > 0;
}

bool is_called_by_model(const model::Span& fetch) { return fetch.subject != 0; }

bool is_blocked(const model::Sample& sample) {
  return sample.state == model::ThreadState::WaitingForLock && sample.gil != model::Gil::Held;
}

}  // namespace stoker::diagnose::frameworks

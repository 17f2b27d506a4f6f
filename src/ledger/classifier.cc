#include "ledger/classifier.h"

#include <algorithm>

#include "attribution/activities.h"
#include "attribution/statements.h"
#include "base/statistics.h"
#include "base/text.h"
#include "model/thresholds.h"

namespace stoker::ledger {
using namespace attribution;
using model::ThreadState;

namespace {

double median_step_ms(const std::vector<Nanos>& ends) {
  std::vector<double> lengths;
  for (std::size_t step = 1; step < ends.size(); ++step)
    lengths.push_back(to_ms(ends[step] - ends[step - 1]));
  return lengths.empty() ? 0 : median(std::move(lengths));
}

}  // namespace

Classifier::Classifier(const timeline::Timeline& timeline, StackReader& reader, std::size_t samples)
    : timeline_(timeline),
      program_(timeline.program),
      setup_(timeline.setup),
      reader_(reader),
      on_device_(timeline.is_on_device()),
      learns_(timeline.steps.learns),
      has_optimizer_spans_(!timeline.steady_spans(model::SpanKind::Optimizer).empty()),
      loads_in_background_(!timeline.loaders.empty() && timeline.loaders.front().in_background),
      sample_ms_per_batch_(
          ratio(to_ms(timeline.steady.window.length()), samples) /
          std::max<double>(timeline.steady.steps,
                           timeline.steady_spans(model::SpanKind::Backward).size())),
      usual_step_ms_(median_step_ms(timeline.steps.ends)) {}

bool Classifier::is_in_ordinary_step(const model::Sample& sample) const {
  const std::vector<Nanos>& ends = timeline_.steps.ends;
  const auto end = std::ranges::upper_bound(ends, sample.time);
  return end != ends.begin() && end != ends.end() &&
         to_ms(end[0] - end[-1]) <= threshold::kOrdinaryStep * usual_step_ms_;
}

// Any line that reads a result sleeps there until JAX has computed it.
bool Classifier::waits_for_jax(const model::Sample& sample, const StackReading& reading) const {
  return setup_.is_jax() && timeline::is_blocked(sample) && !reading.waits_on_thread &&
         reading.work != Work::Compile;
}

// A recorder that is held up reads a stack later than the sample's time, when the pass may be over.
// So a stack that does not show the pass counts only once its line is often seen there.
bool Classifier::is_truly_in_backward(const StackReading& reading) {
  const int seen = ++backward_samples_by_line_[reading.user];
  ++backward_samples_;
  return reading.work == Work::Backward || !setup_.is_pytorch() ||
         (seen >= threshold::kFewestSamples && seen >= threshold::kWorthANote * backward_samples_);
}

void Classifier::study(const model::Sample& sample, const Phase& phase) {
  const StackReading& reading = reader_.read(sample.stack);
  if (phase.work == Work::Backward && is_truly_in_backward(reading)) {
    if (reading.through_framework) framework_calls_.insert(reading.user);
    if (reading.named) training_functions_.insert(reading.named_by);
  }
  // With gradients on and in every step, it is the training's own, as a policy's `evaluate` is.
  if (reading.named == Work::Evaluation && setup_.is_pytorch() && !phase.evaluating) {
    const auto [known, added] = lacks_gradients_.try_emplace(sample.stack);
    if (added)
      known->second = runs_without_gradients(timeline_.stacks.stack(sample.stack), program_);
    evaluation_votes_[reading.named_by] += known->second || !is_in_ordinary_step(sample) ? 1 : -1;
  }
  if (!(phase.is_gap() || reading.called_back) || reading.work || waits_for_jax(sample, reading))
    return;
  Line& line = lines_[reading.user];
  ++line.samples;
  line.holding_gil += sample.gil == model::Gil::Held;
  // Inside a backward pass, a sleep may be a wait for a device or for other ranks.
  line.asleep += phase.is_gap() && (sample.state == ThreadState::Asleep ||
                                    sample.state == ThreadState::WaitingForDisk);
  line.locked += sample.state == ThreadState::WaitingForLock;
  line.in_model = reading.in_module || !phase.is_gap();
}

Work Classifier::classify(const model::Sample& sample, const Phase& phase, bool device_is_busy) {
  const StackReading& reading = reader_.read(sample.stack);
  if (phase.work == Work::Forward) return phase.work;
  if (phase.is_gap()) {
    if (waits_for_jax(sample, reading)) return on_device_ ? Work::DeviceWait : Work::Forward;
    const Work work = classify_in_gap(reading, phase);
    // A batch that is no plain tensor has a `to` of its own, written in Python.
    if (work == Work::Python && reading.through_framework && !reading.in_host_library &&
        on_device_ && sample.gil == model::Gil::Released &&
        copies_to_device(program_.names_at(*reading.user))) {
      return Work::Transfer;
    }
    // A print, a logger or a library that reads a tensor spins there until the device catches up.
    const bool spins =
        device_is_busy && sample.gil == model::Gil::Released && wants_cpu(sample.state);
    const bool may_read_tensor =
        work == Work::Logging || (work == Work::Python && reading.through_framework);
    return spins && may_read_tensor && !reading.in_host_library ? Work::DeviceWait : work;
  }
  // A profiler makes objects by the thousand, and the collections that they set off go with it.
  if (phase.work == Work::Gc && reading.work == Work::Debug) return Work::Debug;
  if (phase.work == Work::Compile || phase.work == Work::Gc) return phase.work;
  if (phase.loader != 0) return reading.in_sampler ? Work::Sampler : phase.work;
  // The user's own hooks, autograd functions and optimizers may be slow Python.
  if (reading.called_back && (phase.work == Work::Backward || phase.work == Work::Optimizer)) {
    const bool is_python = reading.work ? reading.work == Work::Python && reading.in_host_library
                                        : classify_bare_line(reading, phase) == Work::Python &&
                                              lines_[reading.user].kind == LineKind::Python;
    if (is_python) return Work::Python;
  }
  if (reading.updates_in_backward && phase.work == Work::Backward) return Work::Optimizer;
  // A compiled backward pass is compiled when it first runs, and hooks can do anything.
  const bool intrudes = reading.work == Work::Compile || reading.work == Work::Debug ||
                        (reading.work == Work::Logging && phase.work != Work::Checkpoint);
  return intrudes ? *reading.work : phase.work;
}

Work Classifier::classify_in_gap(const StackReading& reading, const Phase& phase) {
  if (reading.waits_on_queue && loads_in_background_) return Work::LoaderWait;
  if (reading.makes_json &&
      !is_text_for_output(program_.script(reading.user->file), reading.user->line) &&
      reading.named != Work::Logging)
    return Work::Python;
  const Work work = !setup_.is_pytorch() ? classify_beside_graphs(reading, phase)
                    : reading.work       ? *reading.work
                                         : classify_bare_line(reading, phase);
  if (work == Work::Python && reading.through_framework &&
      framework_calls_.contains(reading.user)) {
    return Work::Unexplained;
  }
  // A name is trusted only where it cannot turn the model's own work into a fault.
  const std::optional<Work> named =
      training_functions_.contains(reading.named_by) ? std::nullopt : reading.named;
  if (named == Work::Logging || named == Work::Checkpoint) {
    const bool may_feed_backward =
        phase.before == Work::Backward && phase.after == Work::LoaderWait;
    const bool is_tensor_work = work == Work::Forward && !reading.work && !on_device_;
    // A file written inside a function that saves is a checkpoint.
    if (work == Work::Python || (work == Work::Logging && !reading.work) ||
        (is_tensor_work && learns_ && !may_feed_backward)) {
      return *named;
    }
  }
  if (work != Work::Forward) return work;
  if (named == Work::Evaluation && learns_ && evaluation_votes_[reading.named_by] >= 0)
    return Work::Evaluation;
  return named == Work::Python && !on_device_ ? Work::Python : work;
}

// TensorFlow and JAX run every operation through Python frames of their own, but for the call of
// a function that JAX has compiled. So a line with none beneath it is not the model's.
Work Classifier::classify_beside_graphs(const StackReading& reading, const Phase& phase) {
  if (reading.user == nullptr) return reading.work.value_or(Work::Unexplained);
  const bool is_step = setup_.compiled_calls.contains(*reading.user);
  const auto mentions = [&](Spellings starts) {
    const Names names = program_.names_at(*reading.user);
    return std::any_of(names.begin(), names.end(),
                       [&](const Name& name) { return NameWords(name.path).has_start(starts); });
  };
  if (reading.work) {
    const bool runs_aside = reading.work == Work::Forward && setup_.uses_sessions && !is_step;
    return runs_aside && mentions({"summar", "merged"}) ? Work::Logging : *reading.work;
  }
  if (reading.in_eager_operation) {
    if (reading.in_module || is_under_tape(reading)) return Work::Forward;
    if (mentions({"grad", "tree", "assign", "lr", "learning"})) return Work::Optimizer;
  } else if (is_step && setup_.is_jax()) {
    return Work::Forward;
  }
  const Work work = classify_bare_line(reading, phase);
  if (lines_[reading.user].kind != LineKind::TensorOperation) return work;
  return reading.in_eager_operation || reading.in_module ? Work::Forward : Work::Python;
}

bool Classifier::is_under_tape(const StackReading& reading) {
  return std::any_of(reading.callers.begin(), reading.callers.end(), [&](const auto* frame) {
    const auto [entry, added] = under_tape_.try_emplace(frame);
    if (!added) return entry->second;
    const Script& script = program_.script(frame->file);
    for (const Statement* each : script.statements_around(frame->line))
      entry->second |= script.names_in(each->first, each->last).call({"GradientTape"});
    return entry->second;
  });
}

Work Classifier::classify_bare_line(const StackReading& reading, const Phase& phase) {
  Line& line = lines_[reading.user];
  if (!line.kind) line.kind = kind_of(*reading.user, line);
  switch (*line.kind) {
    case LineKind::Python: return Work::Python;
    case LineKind::Logging: return Work::Logging;
    case LineKind::Saving: return Work::Checkpoint;
    case LineKind::WeightUpdate: return Work::Optimizer;
    case LineKind::Copy: return Work::Transfer;
    case LineKind::TensorOperation: break;
  }
  return tensor_work(reading, phase);
}

// A tensor operation is named by where in the step it comes.
Work Classifier::tensor_work(const StackReading& reading, const Phase& phase) const {
  if (reading.in_module) return Work::Forward;
  // Queueing an operation takes microseconds. Any that takes longer is waiting for the device.
  if (on_device_) return Work::DeviceWait;
  if (!learns_ || phase.evaluating || phase.before == Work::Backward) return Work::Forward;
  if (phase.before == Work::Optimizer) return Work::Optimizer;
  if (phase.after == Work::Backward && !has_optimizer_spans_) return Work::Optimizer;
  return phase.after == Work::LoaderWait ? Work::Forward : Work::Python;
}

Classifier::LineKind Classifier::kind_of(const model::Frame& frame, const Line& line) const {
  const Script& script = program_.script(frame.file);
  const Names names = script.names_at(frame.line);
  if (const std::optional<Work> output = output_at(script, frame.line)) {
    return output == Work::Checkpoint ? LineKind::Saving : LineKind::Logging;
  }
  if (!has_optimizer_spans_ && std::any_of(names.begin(), names.end(), [](const Name& name) {
        return contains(name.path + ".", ".grad.");
      }))
    return LineKind::WeightUpdate;

  const double gil_share = line.in_model ? threshold::kGilShareInModel : threshold::kGilShare;
  const bool interprets = line.holding_gil >= gil_share * line.samples &&
                          line.holding_gil * sample_ms_per_batch_ >= threshold::kPythonMsPerBatch;
  if (interprets || line.asleep >= threshold::kAsleepShare * line.samples) return LineKind::Python;
  // Tensor operations wait at locks too, for their threads.

  if (line.locked + line.asleep >= threshold::kAsleepShare * line.samples &&
      names.call({".get", ".acquire"}))
    return LineKind::Python;
  if (computes_on_host(script, frame.line, line.in_model)) return LineKind::Python;
  return on_device_ && copies_to_device(names) ? LineKind::Copy : LineKind::TensorOperation;
}

}  // namespace stoker::ledger

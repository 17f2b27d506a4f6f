#include "attribution/stack_reading.h"

#include <algorithm>

#include "attribution/libraries.h"
#include "attribution/syntax.h"
#include "base/text.h"
#include "model/evidence/source.h"

namespace stoker::attribution {
namespace {

// These claim all that runs beneath them, the user's callbacks too.
bool claims_callees(Work work) {
  return work == Work::Compile || work == Work::Debug || work == Work::Checkpoint ||
         work == Work::Logging;
}

std::optional<Work> work_named(const std::string& function) {
  const NameWords name(function);
  const bool writes = name.starts_with({"save", "write", "dump", "record"});
  const bool is_mathematics =
      name.has({"log"}) && name.has_start({"prob", "softmax", "sum", "lik", "mel", "spec", "det",
                                           "var", "sig", "dens", "norm", "loss"});
  const bool is_density = name.has({"log"}) && name.has({"p", "q", "1", "2", "10"});
  const bool logs = name.has({"log", "logs", "logging", "logger", "report", "plot", "print",
                              "visualize", "visualise", "tensorboard", "wandb"});
  if ((logs && !is_mathematics && !is_density) ||
      (writes &&
       (name.has({"stat", "stats"}) ||
        name.has_start({"image", "sample", "plot", "fig", "metric", "histor", "summar", "grid"}))))
    return Work::Logging;
  if (name.starts_with({"save"}) || name.has({"ckpt", "snapshot"}) ||
      (name.starts_with({"write", "make", "checkpoint"}) && function.ends_with("checkpoint")))
    return Work::Checkpoint;
  if (name.has({"eval", "evaluate", "evaluation", "validate", "validation", "test"}))
    return Work::Evaluation;
  if (name.has_start({"augment", "preprocess", "mixup", "cutmix"}) ||
      (name.has({"get", "make", "next", "load", "prepare"}) && name.has_start({"batch"})))
    return Work::Python;
  return std::nullopt;
}

}  // namespace

const StackReading& StackReader::read(model::StackId id) {
  const auto [entry, added] = readings_.try_emplace(id);
  if (added) entry->second = read(stacks_.stack(id));
  return entry->second;
}

std::optional<Work> StackReader::work_of(const model::Frame& frame) {
  const auto [entry, added] = frame_work_.try_emplace(&frame);
  if (!added) return entry->second;
  const bool traces = tracer_ && frame.file == tracer_->file && frame.function == tracer_->function;
  // This file also holds record_function, which PyTorch calls with or without a profiler.
  const bool profiles = profiling_ && frame.file.ends_with("torch/autograd/profiler.py");
  if (traces || profiles) return entry->second = Work::Debug;
  return entry->second = model::is_user_file(frame.file) ? std::nullopt : work_of_library(frame);
}

StackReading StackReader::read(const model::Stack& stack) {
  const int size = static_cast<int>(stack.size());
  const int user = model::innermost_user_frame(stack);
  StackReading reading{.user = user < 0 ? nullptr : stack[user],
                       .in_sampler = is_in_sampler(stack)};

  std::copy_if(stack.begin(), stack.end(), std::back_inserter(reading.callers),
               [](const model::Frame* frame) { return model::is_user_file(frame->file); });
  const auto callee = std::find_if(stack.begin() + (user + 1), stack.end(), [](const auto* frame) {
    return !model::is_hook_file(frame->file) && !frame->file.ends_with("/contextlib.py");
  });
  reading.in_eager_operation = user >= 0 && callee != stack.end() && is_graph_framework(**callee);
  reading.waits_on_thread = !stack.empty() && is_thread_wait(*stack.back());

  // What starts the script, such as `python -m cProfile`, lies above all of it and claims nothing.
  int script = 0;
  while (script < user && !model::is_user_file(stack[script]->file)) ++script;
  bool in_backward = false;
  for (int i = script; i < size; ++i) {
    const model::Frame& frame = *stack[i];
    const std::optional<Work> work = work_of(frame);
    const bool wraps_the_loop =
        i < user && work == Work::Logging && !frame.file.ends_with("logging/__init__.py");
    if (work && claims_callees(*work) && !wraps_the_loop) {
      reading.work = work;
      reading.makes_json = user >= 0 && i == user + 1 && frame.function == "dumps";
      return reading;
    }
    reading.in_module |= is_module_call(frame);
    reading.updates_in_backward |= in_backward && work == Work::Optimizer;
    in_backward |= work == Work::Backward;
    if (i <= user) {
      reading.called_back |= (work == Work::Backward || work == Work::Optimizer) &&
                             contains(frame.file, "/torch/") && !model::is_hook_file(frame.file);
      if (!reading.in_module && model::is_user_file(frame.file)) {
        if (const auto named = work_named(frame.function)) {
          reading.named = named;
          reading.named_by = frame.function;
        }
      }
      continue;
    }
    if (work) reading.work = work;
    if (is_module_call(frame)) reading.work = Work::Forward;
    reading.waits_on_queue |= is_queue_wait(frame);
    if (reading.in_eager_operation) continue;
    reading.through_framework |= !is_tensor_plumbing(frame);
    reading.in_host_library |= is_host_library(frame);
    // These are modules too, and no part of the model.
    if (frame.file.find("/torchvision/transforms/") != std::string::npos && !reading.named) {
      reading.named = Work::Python;
    }
  }
  if (user >= 0 && size > user + 1 && model::is_hook_file(stack.back()->file)) {
    reading.work = reading.work.value_or(Work::Unexplained);
  }
  if (reading.work) return reading;
  if (user < 0) {
    reading.work = Work::Unexplained;
  } else if (reading.through_framework) {
    reading.work = reading.in_module && !reading.in_host_library ? Work::Forward : Work::Python;
  }
  return reading;
}

}  // namespace stoker::attribution

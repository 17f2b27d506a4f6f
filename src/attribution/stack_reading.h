#pragma once

#include <optional>
#include <unordered_map>

#include "attribution/work.h"
#include "model/evidence/run.h"

namespace stoker::attribution {

// What a stack shows by itself, without the thread's state or the phase of the step.
struct StackReading {
  // Absent if it is a bare line: the user's own, running Python or a tensor operation.
  std::optional<Work> work;
  const model::Frame* user = nullptr;  // The innermost of the user's frames.
  model::Stack callers;                // The user's frames, that one included.
  bool in_module = false;
  bool in_eager_operation = false;  // The user's line has called into TensorFlow or JAX.
  bool waits_on_thread = false;
  bool updates_in_backward = false;
  bool called_back = false;  // PyTorch's backward pass or optimizer has called the user's code.
  bool makes_json = false;
  bool in_sampler = false;
  bool in_host_library = false;
  bool waits_on_queue = false;
  bool through_framework = false;  // Libraries other than PyTorch lie below the user's frame.
  std::optional<Work> named;       // What the names of the user's functions suggest.
  std::string named_by;
};

class StackReader {
 public:
  // `tracer` is the Python function, if any, that the job installed with sys.settrace.
  StackReader(const model::StackTable& stacks, std::optional<model::Frame> tracer, bool profiling)
      : stacks_(stacks), tracer_(std::move(tracer)), profiling_(profiling) {}

  const StackReading& read(model::StackId id);

 private:
  StackReading read(const model::Stack& stack);
  std::optional<Work> work_of(const model::Frame& frame);

  const model::StackTable& stacks_;
  std::optional<model::Frame> tracer_;
  bool profiling_;
  std::unordered_map<model::StackId, StackReading> readings_;
  std::unordered_map<const model::Frame*, std::optional<Work>> frame_work_;
};

}  // namespace stoker::attribution

#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/evidence/events.h"
#include "probe/python/code_cache.h"

namespace stoker::probe::python {

struct ThreadStack {
  model::StackId stack = model::kNoStack;
  model::Gil gil = model::Gil::Unknown;
};

// Reads the Python stacks of one process while it runs.
class StackReader {
 public:
  StackReader(int pid, const Interpreter& interpreter, model::StackTable& stacks)
      : pid_(pid), interpreter_(interpreter), memory_(pid), codes_(interpreter, stacks) {}

  // Nothing if the stack changed under every attempt to read it.
  // A thread that is not running Python code has no stack.
  std::optional<ThreadStack> read(int thread, Nanos time);

  bool is_collecting_garbage();

  // The kernel's ids of the threads that Python knows, oldest first.
  std::vector<int> thread_ids();

 private:
  struct KnownThread {
    Address state = 0;
    Address pthread = 0;
    Address outermost = 0;  // The code of that frame, at the last read.
  };

  struct RawFrame {
    Address code;
    std::int64_t instruction;

    bool operator==(const RawFrame&) const = default;
  };

  std::vector<KnownThread> list_threads();
  std::optional<KnownThread> find_thread(int thread);
  std::optional<int> kernel_id(Address state, Address pthread);
  Address instructions_of(Address frame, Address code);
  bool walk(Address state);
  model::Gil gil_of(Address state);
  std::optional<model::StackId> resolve(Nanos time);

  int pid_;
  Interpreter interpreter_;
  RemoteMemory memory_;
  CodeCache codes_;
  std::map<int, KnownThread> threads_;
  std::optional<Offset> id_in_pthread_;
  std::vector<RawFrame> raw_frames_;  // Innermost first.
  // The last stack, outermost first: most of it is the same next time.
  std::vector<std::pair<RawFrame, model::StackId>> resolved_;
};

}  // namespace stoker::probe::python

#include "probe/python/stack_reader.h"

#include <algorithm>
#include <utility>

namespace stoker::probe::python {
namespace {

// Giving up soon would under-count the code whose stacks change fastest.
constexpr int kAttempts = 24;
constexpr std::size_t kDeepestStack = 2048;
constexpr std::size_t kMostThreads = 4096;
constexpr int kMostInterpreters = 64;
constexpr Address kTagBits = 3;  // 3.14 keeps flags in the low bits of a frame's code pointer.

}  // namespace

std::optional<ThreadStack> StackReader::read(int thread, Nanos time) {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (!threads_.contains(thread)) {
      const std::optional<KnownThread> found = find_thread(thread);
      if (!found) return ThreadStack{};
      threads_[thread] = *found;
    }
    const auto [state, pthread, outermost] = threads_[thread];
    memory_.take_snapshot();
    if (memory_.peek<Address>(state + interpreter_.layout.thread.pthread) != pthread) {
      threads_.erase(thread);
      continue;
    }
    const model::Gil gil = gil_of(state);
    if (!walk(state)) continue;
    // A native thread gets a new state each time it calls Python, and this may be a freed one.
    if (raw_frames_.empty() && attempt == 0) {
      threads_.erase(thread);
      continue;
    }
    // In 3.10 a frame that returns during the read loses its caller, and seems to be the whole
    // stack. So a new outermost frame is believed only when it is seen twice running.
    if (interpreter_.layout.minor == 10 && !raw_frames_.empty() &&
        std::exchange(threads_[thread].outermost, raw_frames_.back().code) !=
            raw_frames_.back().code)
      continue;
    if (const auto stack = resolve(time)) return ThreadStack{*stack, gil};
  }
  return std::nullopt;
}

bool StackReader::is_collecting_garbage() {
  const Layout& layout = interpreter_.layout;
  const Address newest =
      memory_.peek<Address>(interpreter_.runtime + layout.runtime.interpreters).value_or(0);
  return memory_.peek<std::int32_t>(newest + layout.interpreter.gc + layout.gc_is_collecting) == 1;
}

std::vector<StackReader::KnownThread> StackReader::list_threads() {
  const Layout& layout = interpreter_.layout;
  const auto pointer = [&](Address at) { return memory_.read<Address>(at).value_or(0); };
  // Both lists have the newest first, so the main interpreter's first thread comes last.
  std::vector<KnownThread> all;
  Address interpreter = pointer(interpreter_.runtime + layout.runtime.interpreters);
  for (int count = 0; interpreter != 0 && count < kMostInterpreters; ++count) {
    for (Address state = pointer(interpreter + layout.interpreter.threads);
         state != 0 && all.size() < kMostThreads; state = pointer(state + layout.thread.next)) {
      all.push_back({state, pointer(state + layout.thread.pthread)});
    }
    interpreter = pointer(interpreter + layout.interpreter.next);
  }
  std::reverse(all.begin(), all.end());
  return all;
}

std::optional<StackReader::KnownThread> StackReader::find_thread(int thread) {
  for (const KnownThread& each : list_threads()) {
    if (kernel_id(each.state, each.pthread) == thread) return each;
  }
  return std::nullopt;
}

std::vector<int> StackReader::thread_ids() {
  std::vector<int> ids;
  for (const KnownThread& each : list_threads()) {
    if (const auto id = kernel_id(each.state, each.pthread)) ids.push_back(*id);
  }
  return ids;
}

// Python's own record of the kernel's id is missing in 3.10, and stale after a fork in early 3.11.
// The C library's is always right, and its place is found by looking for the main thread's id.
std::optional<int> StackReader::kernel_id(Address state, Address pthread) {
  const std::optional<Offset> recorded = interpreter_.layout.thread.native_id;
  if (interpreter_.layout.minor >= 12) return memory_.read<int>(state + *recorded);
  if (!id_in_pthread_) {
    std::array<int, 256> words{};
    if (!memory_.read(pthread, words.data(), sizeof words)) return std::nullopt;
    const auto id = std::find(words.begin(), words.end(), pid_);
    if (id == words.end()) return recorded ? memory_.read<int>(state + *recorded) : std::nullopt;
    id_in_pthread_ = (id - words.begin()) * sizeof(int);
  }
  return memory_.read<int>(pthread + *id_in_pthread_);
}

model::Gil StackReader::gil_of(Address state) {
  const Layout& layout = interpreter_.layout;
  const auto held_if = [](bool held) { return held ? model::Gil::Held : model::Gil::Released; };
  if (layout.thread.status) {
    const auto status = memory_.peek<std::uint32_t>(state + *layout.thread.status);
    if (status) return held_if((*status & kThreadActiveBit) != 0);
  } else if (layout.runtime.gil_holder) {
    const auto holder = memory_.peek<Address>(interpreter_.runtime + *layout.runtime.gil_holder);
    if (holder) return held_if(*holder == state);
  }
  return model::Gil::Unknown;
}

Address StackReader::instructions_of(Address frame, Address code) {
  const Layout& layout = interpreter_.layout;
  const std::int32_t copy =
      layout.frame.copy ? memory_.peek<std::int32_t>(frame + *layout.frame.copy).value_or(0) : 0;
  if (copy == 0 || !layout.code.copies) return code + layout.code.instructions;
  // The array begins with its size.
  const Address copies = memory_.peek<Address>(code + *layout.code.copies).value_or(0);
  return memory_.peek<Address>(copies + sizeof(Address) * (1 + copy)).value_or(0);
}

bool StackReader::walk(Address state) {
  const Layout& layout = interpreter_.layout;
  raw_frames_.clear();
  std::optional<Address> frame = memory_.peek<Address>(state + layout.thread.frame);
  if (frame && layout.thread.frame_in_cframe) {
    frame = memory_.peek<Address>(*frame + *layout.thread.frame_in_cframe);
  }
  bool ends_in_shim = true;
  for (std::size_t depth = 0; frame && *frame != 0; ++depth) {
    if (depth == kDeepestStack) return false;
    ends_in_shim =
        layout.frame.owner &&
        memory_.peek<std::uint8_t>(*frame + *layout.frame.owner).value_or(0) >= kFirstShimOwner;
    if (!ends_in_shim) {
      const Address code =
          memory_.peek<Address>(*frame + layout.frame.code).value_or(0) & ~kTagBits;
      const Address at = *frame + layout.frame.instruction;
      const std::int64_t instruction =
          layout.minor == 10 ? memory_.peek<std::int32_t>(at).value_or(-2)
                             : static_cast<std::int64_t>(memory_.peek<Address>(at).value_or(0) -
                                                         instructions_of(*frame, code)) /
                                   2;
      raw_frames_.push_back({code, instruction});
    }
    frame = memory_.peek<Address>(*frame + layout.frame.previous);
  }
  // Where Python has shim frames, every whole stack begins with one.
  return frame.has_value() && (ends_in_shim || !layout.frame.owner);
}

std::optional<model::StackId> StackReader::resolve(Nanos time) {
  const auto [last_same, first_new] =
      std::mismatch(resolved_.begin(), resolved_.end(), raw_frames_.rbegin(), raw_frames_.rend(),
                    [](const auto& known, const RawFrame& raw) { return known.first == raw; });
  resolved_.erase(last_same, resolved_.end());
  model::StackId stack = resolved_.empty() ? model::kNoStack : resolved_.back().second;
  for (auto raw = first_new; raw != raw_frames_.rend(); ++raw) {
    const auto deeper = codes_.push(memory_, stack, raw->code, raw->instruction, time);
    if (!deeper) return std::nullopt;
    stack = *deeper;
    resolved_.emplace_back(*raw, stack);
  }
  // A generator that yields during the read lets go of its caller, and seems to be the whole stack.
  if (!raw_frames_.empty() && codes_.is_resumable(raw_frames_.back().code)) return std::nullopt;
  return stack;
}

}  // namespace stoker::probe::python

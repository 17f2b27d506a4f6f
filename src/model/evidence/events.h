#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/intervals.h"
#include "model/evidence/stacks.h"

// The numbers of these enumerations are stored in recordings, and python/stoker/hook/core/events.py
// repeats those that the hook sends. Add to them; never renumber.
namespace stoker::model {

enum class ThreadState : std::uint8_t {
  Running = 0,
  WaitingForCpu = 1,
  WaitingForDisk = 2,
  Asleep = 3,
  WaitingForLock = 4,
  Stopped = 5,
};

constexpr bool wants_cpu(ThreadState state) {
  return state == ThreadState::Running || state == ThreadState::WaitingForCpu;
}

// Tensor operations and device waits release the GIL, so this tells them from interpreted Python.
enum class Gil : std::uint8_t { Unknown = 0, Held = 1, Released = 2, HeldToCollect = 3 };

struct Sample {
  Nanos time = 0;
  int thread = 0;
  StackId stack = kNoStack;
  ThreadState state = ThreadState::Running;
  Gil gil = Gil::Unknown;

  bool operator==(const Sample&) const = default;
};

enum class SpanKind : std::uint8_t {
  LoaderStart = 1,    // subject: loader
  Batch = 2,          // subject: loader
  LoaderEnd = 3,      // subject: loader
  Fetch = 4,          // count: items; cpu; inner: time in collate_fn
  WorkerStarted = 5,  // subject: loader; count: the worker's pid
  // inner: time in anomaly detection's checks, on a sample of passes.
  // Under DDP, cpu: how far into it the last gradient came; subject: its number.
  Backward = 6,
  Optimizer = 7,  // subject: optimizer
  Save = 8,
  Gc = 9,        // subject: generation
  Compile = 10,  // subject: function
  // A timing event, queued at `start` and last seen unfinished at `end`. subject: its burst;
  // inner: how long after the burst's first event the device reached it.
  DeviceMark = 11,
  Tracing = 12,  // Part of the window that --trace-steps asked for.
};

constexpr int kOldGeneration = 2;  // The subject of a full collection.

constexpr SpanKind kLastSpanKind = SpanKind::Tracing;

enum SpanFlag : std::uint16_t {
  kFailed = 1 << 0,  // It raised: for a batch, usually StopIteration.
  kNoGrad = 1 << 1,
  kRandomChecked = 1 << 2,
  kDrewRandom = 1 << 3,
  kWeightsChanged = 1 << 4,  // Since the previous backward pass.
  kGradientOnly = 1 << 5,    // autograd.grad, not backward.
  kAnomalyMode = 1 << 6,
  kProfilerOn = 1 << 7,
  kTracerOn = 1 << 8,
  kTracemallocOn = 1 << 9,
  kSynchronised = 1 << 10,  // DDP all-reduces in this pass.
  // From this timing event to the next, the stream waits in a collective.
  kWaitsForRanks = 1 << 11,
  kMovedOffset = 1 << 12,  // In a file that was open before the pass's first fetch.
};

struct Span {
  SpanKind kind = SpanKind::Batch;
  std::uint16_t flags = 0;
  int thread = 0;
  int subject = 0;
  Nanos start = 0;
  Nanos end = 0;
  Nanos cpu = 0;
  Nanos inner = 0;
  std::int64_t count = 0;

  Interval interval() const { return {start, end}; }
  Nanos length() const { return end - start; }
  bool has(SpanFlag flag) const { return (flags & flag) != 0; }
  bool operator==(const Span&) const = default;
};

// A fact that the hook reports once or rarely: a loader's settings, a model, an exception.
struct Note {
  Nanos time = 0;
  std::string topic;
  std::map<std::string, std::string, std::less<>> fields;

  std::string text(std::string_view name) const;
  std::optional<std::int64_t> integer(std::string_view name) const;
  // From the fields `file`, `line` and `function`.
  std::optional<Frame> place() const;

  // "topic\0name=value\0...", as the hook sends it and recordings keep it.
  static Note decode(Nanos time, std::string_view bytes);
  std::string encode() const;
};

}  // namespace stoker::model

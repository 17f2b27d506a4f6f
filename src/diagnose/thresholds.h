#pragma once

#include <cstddef>
#include "base/clock.h"

// Every judgement that the rules make, in one place.
namespace stoker::diagnose::threshold {

// Shares of the step.
constexpr double kProblem = 0.10;
constexpr double kWorthANote = 0.05;
constexpr double kMostUnexplained = 0.20;  // Past this, a job cannot be called healthy.
constexpr double kMostIdleDevice = 0.50;
constexpr double kMostIdleInTrace = 0.25;

// The least evidence for a verdict: this many steady steps, or fewer that took long.
constexpr int kFewestSteps = 5;
constexpr int kFewestLongSteps = 2;
constexpr Nanos kLongWindow = 10 * kSecond;
constexpr Nanos kShortestWindow = 200 * kMillisecond;
constexpr int kFewestSamples = 8;  // To say where some work's time goes.

// A line is interpreted Python, not a tensor operation, if it holds the GIL for this share of its
// time, and for longer per batch than dispatching a few operations takes.
constexpr double kGilShare = 0.25;
constexpr double kGilShareInModel = 0.60;
constexpr double kPythonMsPerBatch = 0.25;
constexpr double kAsleepShare = 0.70;

// Shares of loading time.
constexpr double kStarvedWorkers = 0.40;
constexpr double kWorkersTakingTurns = 0.30;
constexpr double kMostly = 0.50;

constexpr double kThrottledShare = 0.15;
constexpr double kStolenShare = 0.10;
constexpr double kNeighboursShare = 0.20;  // Of the job's cores.
constexpr double kTooManyWorkersPerCore = 2.0;
constexpr int kMostWorkersAdvised = 32;
constexpr int kManyTensors = 32;         // In one batch.
constexpr double kTrivialItemMs = 0.02;  // No more than the DataLoader's own overhead.
constexpr double kHandoverMs = 0.5;      // About what it costs to pass a batch between processes.
constexpr double kHandoverMsPerTensor = 0.6;
constexpr double kWaitRemoved = 0.65;  // The share of a wait that a fix must take to "remove" it.

// A shared machine's speed can swing by nearly this much, and that is no warm-up.
constexpr double kWarmupSlowness = 2;

constexpr double kTooManyThreadsPerCore = 2.0;
constexpr double kSpareCores = 0.5;  // Idle outside the job's affinity.
constexpr double kThrottledGpuShare = 0.3;
constexpr double kModelWorthAGpuMs = 5;
constexpr double kMuchMemoryBytes = 50e6;
constexpr double kSwappingBytesPerS = 1e6;
constexpr double kReadingBytesPerS = 1e6;
constexpr double kSoonSeconds = 3600;
constexpr int kWaitsOnFetchPercent = 70;

// A job that stands still for this long, and for this many steps' time, is hung.
constexpr Nanos kShortestHang = 5 * kSecond;
constexpr Nanos kShortestHangWhenAttached = 2 * kSecond;
constexpr Nanos kHangSteps = 10;
constexpr double kStandsStill = 0.6;  // The share of that time at one line.

// Reading traces.
constexpr Nanos kLongestDispatchGap = kMillisecond;  // Between operators, for the interpreter.
constexpr Nanos kLongestLaunchGap = 5 * kMillisecond;
constexpr Nanos kShortestCpuOperator = 100 * kMicrosecond;
constexpr std::size_t kDeepestTracedStack = 256;
// A profiler slows every launch, so launches must idle the device for this share of a traced step.
constexpr double kLaunchBoundUnderProfiler = 1.0 / 3;

constexpr double kUnexplainedStraggling = 0.2;  // Of the step.
constexpr double kAlwaysTheSameRank = 0.7;      // Its share of the waiting that all ranks cause.

// One function compiled this often, or compilations in this many steps, is no longer warm-up.
constexpr int kRepeatedCompilations = 5;
constexpr int kStepsWithCompilations = 8;

}  // namespace stoker::diagnose::threshold

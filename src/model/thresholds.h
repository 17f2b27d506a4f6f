#pragma once

#include <algorithm>
#include <cstddef>
#include "base/clock.h"

// Every judgement that the rules make, in one place.
namespace stoker::threshold {

// Shares of the step.
constexpr double kProblem = 0.10;
constexpr double kWorthANote = 0.05;
constexpr double kMostUnexplained = 0.20;  // Past this, a job cannot be called healthy.
constexpr double kMostIdleDevice = 0.50;
constexpr double kMostIdleInTrace = 0.25;

// Inside the model. Nothing on GPUs is measured: docs/model.md gives the reasons for those.
constexpr double kModelProblem = 1.25;  // A speed-up.
constexpr double kWorthASetting = 1.03;
constexpr double kWorthCompiling = 1.15;
constexpr double kWeightOfGeneralFix = 0.7;
constexpr double kMostDrift = 1.3;  // Of the operators' speed, from the survey to the steady state.
constexpr double kMostMisestimate = 4;
constexpr double kUsualShareOfPeak = 0.6;
constexpr double kUsualShareOfBandwidth = 0.75;
constexpr double kUsualProductShare = 0.6;  // Of a model's time.
constexpr double kShortestKernelMs = 0.003;
constexpr double kBackwardTraffic = 1.5;  // These three are times the least memory traffic.
constexpr double kUnfusedTraffic = 2.5;
constexpr double kLayoutTraffic = 2;
constexpr double kKernelsOfUpdate = 8;  // For each tensor.
constexpr double kMisalignedSlowness = 3;
constexpr double kPaddingInBuckets = 1.05;  // The length of a batch of like rows, over their mean.
constexpr double kShortestText = 32;
constexpr double kSparseRowCost = 8;  // Against a row of a dense update.
constexpr double kManySmallCalls = 20;
constexpr double kSmallOperatorMs = 0.02;
constexpr double kLongestFaultMs = 0.004;
constexpr double kFrequentRetries = 0.2;  // In a step.
constexpr double kShareOfSearch = 0.8;    // In the time of a convolution that searches.
constexpr double kLittleMemoryUsed = 0.25;
constexpr double kMostMemoryUsed = 0.8;
constexpr double kMostProductsPerTensor = 3;
constexpr int kMostBatchGrowth = 16;
constexpr std::size_t kMostStepsBeforeSurvey = 40;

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
constexpr double kSoonSeconds = 86400;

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

// How much a report names and quotes.
constexpr std::size_t kMostNamed = 3;
constexpr std::size_t kMostModulesNamed = 4;
constexpr std::size_t kMostHotLines = 5;
constexpr std::size_t kMostProcessesListed = 256;
constexpr std::size_t kMostRunsInFull = 16;
constexpr std::size_t kLongestName = 60;
constexpr std::size_t kLongestQuote = 170;
constexpr double kShareWorthNaming = 0.15;  // Of a finding's cost.
constexpr double kLargeLine = 0.25;         // Of the step.
constexpr double kTrace = 0.02;             // A share too small to act on.
constexpr double kRoundsToNothing = 0.005;

// Finding steps.
constexpr int kStepsAlwaysWarmup = 2;
constexpr double kAlike = 1.3;  // Steps within this ratio are of one length.
constexpr int kRecurring = 3;
constexpr double kHeavyStep = 3;  // Times the usual one.
constexpr double kUsualShare = 0.6;
constexpr double kRegularShare = 0.7;
constexpr double kFairWithin = 0.1;
constexpr double kMostUpdatesPerBatch = 2.5;
constexpr double kMostUpdatesPerBatchOfSeveralOptimizers = 8;
constexpr double kLoopOutlastsUpdates = 2;  // Times the batches that came with updates.
constexpr double kSamplesToCount = 1.4;     // In a phase, for its every occurrence to be seen.
constexpr std::size_t kFewestSamplesOfAJob = 30;
constexpr double kMostLostEvents = 0.02;
constexpr Nanos kLongSilence = 30 * kSecond;
constexpr double kSilentSteps = 20;

// Loading.
constexpr double kWaitsOnFetch = 0.7;
constexpr double kWorthOffering = 0.2;  // Of the wait.
constexpr double kWaitLeft = 0.15;      // By a prefetch that is deep enough.
constexpr double kHandoversToRepay = 3;
constexpr int kDeepestPrefetch = 64;
constexpr int kWorkersForUnseenCores = 4;
constexpr std::size_t kFewestIndices = 8;  // Fewer could be the same on two ranks by chance.

// The loop and the host.
constexpr double kAffordable = 0.025;        // Of the step, for saving.
constexpr double kMoreCores = 2;             // Times as many, as advice.
constexpr double kNativeAnomalyCost = 0.27;  // For each unit of its Python's time.
constexpr double kMostHeapGrowthInLoop = 0.2;
constexpr Nanos kNeighboursNotedEvery = 60 * kSecond;

// TensorFlow and JAX.
constexpr double kEndOfWaits = 0.9;
constexpr Nanos kSlowCall = kMillisecond;
constexpr double kManyBriefRuns = 4;
constexpr double kRunWithoutFeedsMs = 0.3;
constexpr double kMostInCalls = 1.0 / 3;

// Devices.
constexpr double kFewestTimedSteps = 1.5;
constexpr int kFewestTimingEvents = 30;
constexpr int kFewestTimedSamples = 4;
constexpr Nanos kLongestInstantMark = 100 * kMicrosecond;
constexpr Nanos kQueuedBehindSomething = kMillisecond;
constexpr double kMostQuickPerSlow = 4;
constexpr double kHiddenBelow = 0.3;
constexpr double kMostBeyondSeenGaps = 1.5;
constexpr double kModelWorthAGpu = 0.25;               // Of the step.
constexpr double kLargeShareOfGpu = 0.1;               // Of its memory.
constexpr double kCudaContextBytes = 2.0 * (1 << 30);  // With its libraries, at most.
// Cards are sold with working clocks from three quarters of their top one, unless power binds.
constexpr double kLowClock = 0.7;
constexpr double kNearPowerLimit = 0.7;  // The draw is an average, and peaks are what is capped.
constexpr int kFullLoadPercent = 60;
constexpr Nanos kLongestBetweenGpuReadings = 2 * kSecond;

// Ranks.
constexpr double kSlowerDevice = 1.1;  // In the forward pass and the backward pass alike.
constexpr int kMostPassesCompared = 2000;
constexpr int kMostRanks = 1 << 20;
constexpr double kShareOfBlame = 0.25;  // A rank with this much is named.

// Hangs and deaths.
// With no other rank to tell by, a hang must outlast an upload or a request that times out.
constexpr Nanos kShortestLoneHang = 120 * kSecond;
constexpr double kWorkerStandsFor = 0.75;  // Of the loop's wait.
constexpr double kLongerForSleep = 3;
constexpr double kAtOnePlace = 0.85;
constexpr double kIdleCores = 0.05;
constexpr double kBusyCores = 0.3;
constexpr Nanos kJustBeforeTheEnd = 5 * kSecond;
constexpr Nanos kLongestDying = 30 * kSecond;
constexpr int kMostLinesOfAMessage = 4;
constexpr int kMostLinesOfATraceback = 200;
// A job that goes on for longer than this after its last error has survived it.
constexpr int kMostLinesAfterDeath = 400;
constexpr int kMostLinesAfterFirstError = 4000;

// A shared machine's speed swings for seconds at a time, so a trend must last longer than that.
constexpr Nanos kShortestTrend = 30 * kSecond;
constexpr std::size_t kFewestStretches = 8;
constexpr double kSlowdown = 1.4;
constexpr double kStepGrowth = 1.3;  // From the first fifth of the steps to the last.
constexpr double kBeyondSwings = 2.5;
constexpr double kLeastPartOfRise = 0.08;  // In each part of a gradual one.
constexpr int kFewestStepsOfTrend = 20;
constexpr double kStandardErrors = 3;
constexpr double kMemoryGrowthBytes = 100e6;
constexpr double kKeptBytes = 30e6;  // Where what holds them is known.
constexpr std::size_t kFewestMemoryReadings = 5;
constexpr double kShareForCaches = 0.25;  // Of the free memory.
constexpr double kLongestRunSeconds = 30 * 86400;

// Start-up, beyond what imports usually take. A job that was stopped early would have run for
// longer, by how much is unknown.
constexpr double kSlowStartSeconds = 5;
constexpr double kSlowStartSecondsIfStopped = 15;
constexpr double kUsualImportSeconds = 20;
constexpr int kFewestSamplesOfEvaluation = 3;
constexpr double kOrdinaryStep = 2;  // Times the median. One with an evaluation in it is longer.
constexpr int kEvaluationsOfAnEpoch = 3;  // As for a validation, a test and the training set.

// Forecasts.
constexpr double kMostReplayError = 0.2;
constexpr double kWorthATrial = 1.05;
constexpr double kLimitingShare = 0.15;
constexpr double kFullCores = 0.92;
constexpr int kMostWorkersSimulated = 512;
constexpr double kLargestGain = 1000;  // Something always remains of a step.

inline double ceiling_for(double saved_ms, double step_ms) {
  return step_ms / std::max(step_ms - saved_ms, step_ms / kLargestGain);
}

}  // namespace stoker::threshold

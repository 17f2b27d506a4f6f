#pragma once

#include "forecast/pipeline.h"
#include "model/evidence/operators.h"

namespace stoker::forecast {

// What one run cannot show, and a forecast must assume. Unless it says otherwise, each figure was
// set by bench/tuning/forecasts.py on a two-core machine.

// A share of some work that goes, give or take.
struct Cut {
  double share = 0;
  double doubt = 0;
};

// The three sets of assumptions give a forecast's range.
enum Case { Worst, Expected, Best };

struct Assumptions {
  double doubts;        // How many times its doubt is added to a cut.
  double new_handover;  // Scales what workers cost where the run had none, as does the next.
  double new_fork;
  double crowding;  // See Pipeline, as for the next two.
  double team_penalty;
  double gain_of_sharing;  // Not measured: that machine shows no hyperthreads.
  double lane_gain;        // Storage serves this many times the reads that it was seen to, at once.
  double parallel_part;    // Of the model's work.
  double drift;            // What a large change does to the model's CPU time.
};

constexpr Assumptions kAssumptions[] = {{-1, 2, 3, 0.15, 3, 0.05, 1, 0.3, 0.1},
                                        {0, 1, 1, 0.08, 1, 0.3, 2, 0.65, 0},
                                        {1, 0.3, 0.5, 0, 0, 0.7, 1e3, 0.9, -0.1}};

// A range is this much wider than the assumptions make it. The less that remains of a step, the
// more an error in that remainder weighs.
constexpr double kMargin = 0.06;
constexpr double kMarginPerDoubling = 0.035;
constexpr double kLargeChange = 0.3;  // As the logarithm of a speed-up.
// A run that went unevenly may have met the CPU at a slow or a fast time.
constexpr int kPartsOfRun = 4;
constexpr double kSwingInDeviations = 2.5;
constexpr double kMostSwing = 1.4;

// What fixes take away. Code that is mended or called rarely still costs a little.
constexpr Cut kMended{0.99, 0.03};
constexpr Cut kMovedElsewhere{0.8, 0.2};
constexpr Cut kFrozenHeap{0.93, 0.1};
constexpr Cut kRarerCollections{0.9, 0.1};
constexpr Cut kNativeLoading{0.7, 0.1};  // From bench/data/unedited.py. Decoding is what is left.
constexpr int kMostNativeThreads = 8;    // Its default.
constexpr Cut kJoinedTensors{0.85, 0.15};
constexpr Cut kUnwatchedModel{0.08, 0.2};  // A debugging tool also slows what it watches.
constexpr Cut kRanksInStep{0.93, 0.2};     // They never arrive quite together.
constexpr Cut kPinnedCopies{0.5, 0.5};     // Not measured, for want of a GPU; nor is the next.
constexpr double kDoubtOfDeviceGain = 0.5;
constexpr double kLocalDiskMsPerItem = 0.05;
constexpr double kUsualGcThreshold = 700;  // CPython's default.

// What workers cost, where the run had none.
constexpr double kHandoverBytesPerMs = 1e6;
constexpr double kHandoverInLoop = 1.6;  // Times that between processes that do nothing else.
constexpr double kHandoverShare = 0.05;  // Of a fetch, if the batch's size is unknown. A guess.
constexpr Cost kFork{12};
constexpr Cost kStop{0, 6};
constexpr double kReadyMs = 5;
constexpr double kColdShare = 0.7;  // Of a new worker's first fetch, up to the next.
constexpr double kMostColdMs = 8;
constexpr double kCopiedShare = 0.5;  // Of its parent's pages, since reference counts touch many.

// Reading the run.
constexpr double kQuickBatches = 0.3;  // The quantile of waits that is only the time to receive.
constexpr double kKeepingUp = 0.7;     // Workers that need less of the time have batches ready.
constexpr double kUsualBacklog = 0.6;  // The quantile of the device's backlog that hides a wait.
constexpr double kDrainingShare = 0.1;
constexpr double kEvaluationWeight = 1.0 / 3;  // A forward pass, of a training step.
constexpr int kTurnsAfterFork = 3;
constexpr double kNoticeableNeighbours = 0.15;  // In cores.
constexpr double kLeastCpuGranted = 0.05;
constexpr double kUnseenCores = 64;  // Where they are not known, there are taken to be enough.

// Choosing settings. Workers that only just keep up in one short run would fall behind in another,
// and a wait for a server does not shrink when the loop runs faster.
constexpr int kWorkerCounts[] = {0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32};
constexpr int kPrefetchDepths[] = {4, 8, 16, 32, 64};
constexpr double kLoadingHeadroom = 1.2;
constexpr double kWaitingHeadroom = 2;
constexpr double kWaitingIgnored = 0.1;
constexpr double kCloseToBest = 0.97;
constexpr double kUsableShare = 0.8;  // Of free memory.

// What changes do to the model's operators. The CPU's figures were set on the scenarios that
// bench/model/forecasts.py calls familiar. The GPU's follow from the roofline, and are not
// measured.
struct OperatorFactors {
  double call_ms;       // Of an operator with nothing to do.
  double cast_ms;       // The same for all the casts around a product.
  double of_bandwidth;  // The share of the peak that operators reach.
  double of_gain;       // The share of a narrower type's peak gain that a product gets,
  double most_in_convolution, most_in_others;  // and the most that others get.
  // Their time in a half type, over that in float32.
  double elementwise_in_half, pooling_in_half, others_in_half;
  double fused_scores, fused_products;  // What is left of each under fused attention.
  double saved_by_fusing;               // Of an operator that follows another.
  double fused_update;                  // Its time, over that of streaming its tensors.
  double sparse_update_ms;

  double most_gain(model::OperatorKind kind) const {
    return kind == model::OperatorKind::Convolution ? most_in_convolution : most_in_others;
  }
  double in_half(model::OperatorKind kind) const {
    using enum model::OperatorKind;
    return kind == Elementwise || kind == Copy ? elementwise_in_half
           : kind == Pooling                   ? pooling_in_half
                                               : others_in_half;
  }
};
constexpr OperatorFactors kOnCpu{0.008, 0.06, 1, 1, 1.7, 1.5, 0.7, 1, 1, 0.15, 1, 0.7, 0.6, 0.4};
constexpr OperatorFactors kOnGpu{0.003, 0.012, 0.75, 0.7, 2.5,  4, 0.6,
                                 0.6,   0.8,   0,    1,   0.85, 1, 0.2};

constexpr double kCachedElements = 500'000;  // A tensor of no more is cast this much faster.
constexpr double kGainOfCache = 3;
constexpr double kInputsCast = 0.4;
constexpr double kCastsPerProduct = 4;
constexpr double kReorderings = 3;  // Of a CPU convolution's tensors, in passes through memory.
constexpr double kLeastOfConvolution = 0.5;
constexpr double kPoolingChannelsLast = 0.3;
constexpr double kNormalisingChannelsLast = 0.9;
constexpr double kSavedInReductions = 0.3;
constexpr double kFusedShareOfPeak = 0.4;
constexpr double kAutotuned = 0.85;
constexpr double kLaunchMs = 0.012;
constexpr double kCompileSeconds = 20;
constexpr double kCompileSecondsPerCall = 0.05;
// Fresh pages are also cold in the caches, and other threads spin meanwhile. It is a power.
constexpr double kFaultsBeyondKernel = 1.4;
constexpr double kLeastOfModel = 0.01;
constexpr double kDoubtOfModelGain = 0.25;  // Of its logarithm.
constexpr double kDoubtOfEstimate = 2;

// What a rewrite leaves, as measured on the scoreboard's fixed twins.
constexpr double kCollatingSaved = 0.96;  // One operation must still copy the items.
constexpr double kSavedByBatchIndexing = 0.9;

}  // namespace stoker::forecast

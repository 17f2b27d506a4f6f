#pragma once

#include "model/evidence/bucket.h"
#include "model/evidence/operators.h"
#include "model/result/advice.h"
#include "model/result/observation.h"

namespace stoker::model {

// What a fix does. `forecast` simulates it, `settings` applies it and `report` words it.

struct LoaderName {
  int id = 0;
  std::string place;         // "FILE:LINE" that makes it, or empty if the job has no other.
  bool is_trainers = false;  // The Hugging Face Trainer makes it, from arguments of its own.
  // Where its count of workers really comes from, if that is not the line that makes it.
  std::string workers_key;
  std::optional<Frame> workers_key_at;  // Absent for the command line.
};

struct SetWorkers {
  LoaderName loader;
  int count = 0;
  int present = 0;
  std::optional<double> cores;
  std::optional<double> idle_cores;
  bool persistent = false;
  bool must_shard = false;
  bool must_reopen = false;  // Loading reads a file whose offset the workers would share.
  std::optional<int> prefetch;
};

struct SetPrefetch {
  LoaderName loader;
  int depth = 0;
  int batches_held = 0;
};

struct PersistWorkers {
  LoaderName loader;
};

struct PinMemory {
  LoaderName loader;
};

struct LoadNatively {
  LoaderName loader;
};

struct SetThreads {
  int count = 1;
  bool is_for_workers = false;  // To leave them a core.
};

struct ShrinkThreadPools {
  bool in_workers = false;
};

enum class Switch { PinRanks, FreezeHeap, CollectRarely, NoAnomalyDetection, NoLaunchBlocking };

// What an edit does to the job, where one run can show that.

struct CutWork {
  Bucket bucket;
  bool moves_it = false;  // Elsewhere, so that some of it stays behind.
};

struct CutLoading {
  int loader = 0;
  double share = 0;
};

struct ChangeLoader {
  enum class How { FewerTensors, FasterSampler, KeepWorkers, LocalDisk };
  int loader = 0;
  How how;
};

struct ChangeHost {
  std::optional<double> cores;
  bool without_neighbours = false;
  bool without_quota = false;
};

struct CutDeviceTime {
  double share = 0;
};

struct CutWaitForRanks {};

struct ChangeModel {
  // In the order in which several take effect.
  enum class How {
    KeepMemory,       // `amount` is the share of the time that goes.
    CutPadding,       // The share of the length that is left.
    SparseEmbedding,  // The share of the parameters that needs no update.
    KeepActivations,
    FuseAttention,
    ChannelsLast,
    AlignShapes,
    Autotune,  // 1 to search, and 0 to stop.
    Precision,
    Compile,  // The milliseconds of compiling that fall to each step.
    FuseByHand,
    FuseOptimizer,
  };
  How how;
  double amount = 0;
  NumberType type = NumberType::Unknown;
};

struct LargerBatches {
  int times = 1;
};

using Effect = std::variant<std::monostate, CutWork, CutLoading, ChangeLoader, ChangeHost,
                            CutDeviceTime, CutWaitForRanks, ChangeModel, LargerBatches>;

// A change that only the user can make.
struct Edit {
  Observation<Advice> advice;
  Effect effect;

  Edit(Advice advice, Effect effect = {}) : advice(advice), effect(effect) {}
  Edit(Observation<Advice> advice, Effect effect = {})
      : advice(std::move(advice)), effect(effect) {}
};

using Action = std::variant<Edit, SetWorkers, SetPrefetch, PersistWorkers, PinMemory, LoadNatively,
                            SetThreads, ShrinkThreadPools, Switch>;

}  // namespace stoker::model

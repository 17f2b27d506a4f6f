#pragma once

namespace stoker::model {

// docs/causes.md describes each. Its name in reports stands beside its words, in report/words.
enum class Cause {
  // The input.
  SlowItem,
  SlowCollate,
  SlowSampler,
  SlowStorage,
  TooFewWorkers,
  TooManyWorkers,
  BurstyInput,
  WorkerRestart,
  // The loop.
  PythonInStep,
  CheckpointStall,
  LoggingStall,
  GcPauses,
  DebugMode,
  Recompilation,
  EagerStep,
  FrequentEvaluation,
  // The host.
  CpuQuota,
  NarrowAffinity,
  BusyHost,
  ThreadOversubscription,
  CpuContention,
  MemoryPressure,
  // The device and the model.
  LaunchBound,
  DeviceSync,
  SlowTransfer,
  OpOnCpu,
  CpuFallback,
  GpuShared,
  GpuThrottled,
  ModelBound,
  PaddingWaste,
  FullPrecision,
  MemoryLayout,
  UnfusedAttention,
  UnfusedKernels,
  SlowOptimizer,
  DenseEmbedding,
  MisalignedShape,
  SmallBatch,
  Recomputation,
  AllocatorChurn,
  Autotuning,
  // The whole run.
  SlowStart,
  StepGrowth,
  MemoryGrowth,
  RepeatedAugmentation,
  // Ranks.
  Straggler,
  CommunicationBound,
  SlowTransport,
  UnshardedData,
  StaleShuffle,
  // Failures and hangs.
  RankStalled,
  CollectiveMismatch,
  GpuOutOfMemory,
  ShmTooSmall,
  WorkerDied,
  WorkerDeadlock,
  Count,
};

}  // namespace stoker::model

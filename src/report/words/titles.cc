#include "report/words/sentence.h"
#include "report/words/table.h"
#include "report/words/words.h"

namespace stoker::report {
namespace {

using model::Cause;

struct CauseWords {
  Cause kind;
  std::string_view name;
  std::string_view title;
};

constexpr CauseWords kCauses[] = {
    {Cause::SlowItem, "slow-item", "Loading an item is slow"},
    {Cause::SlowCollate, "slow-collate", "Joining items into a batch is slow"},
    {Cause::SlowSampler, "slow-sampler", "Choosing the next batch's items is slow"},
    {Cause::SlowStorage, "slow-storage", "Loading waits for storage"},
    {Cause::TooFewWorkers, "too-few-workers", "The loader has too few workers"},
    {Cause::TooManyWorkers, "too-many-workers", "Workers crowd the trainer off the CPUs"},
    {Cause::BurstyInput, "bursty-input",
     "The loader keeps up on average, but stalls on slow batches"},
    {Cause::WorkerRestart, "worker-restart", "The loader's workers keep restarting"},
    {Cause::PythonInStep, "python-in-step", "Your own code holds up the training loop"},
    {Cause::CheckpointStall, "checkpoint-stall", "Training stops while checkpoints are saved"},
    {Cause::LoggingStall, "logging-stall", "Training stops while it logs"},
    {Cause::GcPauses, "gc-pauses", "Python's garbage collector pauses training"},
    {Cause::DebugMode, "debug-mode", "A debugging tool runs in the loop"},
    {Cause::Recompilation, "recompilation", "The compiler keeps recompiling"},
    {Cause::EagerStep, "eager-step", "Part of the step runs one operation at a time"},
    {Cause::FrequentEvaluation, "frequent-evaluation", "Evaluation takes most of the time"},
    {Cause::CpuQuota, "cpu-quota", "The job's CPU quota holds it back"},
    {Cause::NarrowAffinity, "narrow-affinity", "The job is confined to too few CPUs"},
    {Cause::BusyHost, "busy-host", "Other processes take the job's CPUs"},
    {Cause::ThreadOversubscription, "thread-oversubscription",
     "The job runs more threads than it has cores"},
    {Cause::CpuContention, "cpu-contention", "Loading needs more CPU than there is"},
    {Cause::MemoryPressure, "memory-pressure",
     "The job waits for its memory to come back from swap"},
    {Cause::LaunchBound, "launch-bound", "Kernels finish faster than the host launches them"},
    {Cause::DeviceSync, "device-sync",
     "The loop waits for the device, which then waits for the loop"},
    {Cause::SlowTransfer, "slow-transfer", "The device waits for copies"},
    {Cause::OpOnCpu, "op-on-cpu", "Operators run on the CPU while the device waits"},
    {Cause::CpuFallback, "cpu-fallback", "The model runs on the CPU, though the machine has a GPU"},
    {Cause::GpuShared, "gpu-shared", "Other processes use the GPU too"},
    {Cause::GpuThrottled, "gpu-throttled", "The GPU is slowed down"},
    {Cause::ModelBound, "model-bound", "The model itself sets the pace"},
    {Cause::PaddingWaste, "padding-waste", "The model computes on padding"},
    {Cause::FullPrecision, "full-precision", "The model computes in float32"},
    {Cause::MemoryLayout, "memory-layout", "Convolutions keep converting their tensors' layout"},
    {Cause::UnfusedAttention, "unfused-attention", "Attention is written out, score by score"},
    {Cause::UnfusedKernels, "unfused-kernels", "Chains of small operators each go through memory"},
    {Cause::SlowOptimizer, "slow-optimizer", "The optimizer goes through the weights many times"},
    {Cause::DenseEmbedding, "dense-embedding",
     "Every row of an embedding is updated for the few that were used"},
    {Cause::MisalignedShape, "misaligned-shape", "A size keeps a product off the fast kernels"},
    {Cause::SmallBatch, "small-batch", "The batch is too small to keep the GPU busy"},
    {Cause::Recomputation, "recomputation", "Activations are computed twice, with memory to spare"},
    {Cause::AllocatorChurn, "allocator-churn",
     "Memory is given back and faulted in again in every step"},
    {Cause::Autotuning, "autotuning", "cuDNN searches for kernels at every new shape"},
    {Cause::Straggler, "straggler", "The other ranks wait for a straggler"},
    {Cause::CommunicationBound, "communication-bound", "Collectives are not hidden behind compute"},
    {Cause::SlowTransport, "slow-transport", "NCCL sends its data over TCP sockets"},
    {Cause::UnshardedData, "unsharded-data", "Ranks train on the same samples"},
    {Cause::StaleShuffle, "stale-shuffle", "Every epoch has the same order"},
    {Cause::RankStalled, "rank-stalled", "The other ranks wait for one that stands still"},
    {Cause::CollectiveMismatch, "collective-mismatch", "The ranks called different collectives"},
    {Cause::GpuOutOfMemory, "gpu-out-of-memory", "The GPU ran out of memory"},
    {Cause::ShmTooSmall, "shm-too-small", "The loader's workers ran out of shared memory"},
    {Cause::WorkerDied, "worker-died", "A loader's worker died"},
    {Cause::WorkerDeadlock, "worker-deadlock", "A loader's worker is stuck"},
};
static_assert(has_each_once(kCauses));

using model::Form;

constexpr Words<Form> kForms[] = {
    {Form::CostlyHandover, "Batches are costly to pass on from the workers"},
    {Form::NeedlessWorkers, "Workers cost more than the loading they do"},
    {Form::NoCpuForHandover, "Workers wait for a CPU to hand over their batches"},
    {Form::NativeWaitsForStorage, "stoker.Loader waits for storage"},
    {Form::NativeIsLate, "stoker.Loader does not keep up"},
    {Form::WorkersTakeTurns, "The workers take turns at a lock"},
    {Form::OneByOne, "Loading items one by one is slow"},
    {Form::PipelineWaitsInTurn, "The input pipeline waits for too few items at a time"},
    {Form::KerasCutsArrays, "Keras is slow to cut the arrays into batches"},
    {Form::SerialPipeline, "The input pipeline works on one item at a time"},
    {Form::SlowPipeline, "The input pipeline is slow"},
    {Form::ProducersWaitForStorage, "Your own threads or processes wait for storage"},
    {Form::ProducersWait, "Your own threads or processes mostly wait"},
    {Form::SlowProducers, "Your own threads or processes make batches too slowly"},
    {Form::LoopLoadsItself, "The loop loads its own data"},
    {Form::WaitsForInput, "The loop waits for its input"},
    {Form::RestartedForEveryBatch, "The loader is restarted for every batch"},
    {Form::StartsTooManyWorkers, "The loader starts more workers than it can use"},
    {Form::AnomalyDetection, "Autograd's anomaly detection is left on"},
    {Form::Profiler, "PyTorch's profiler is left on"},
    {Form::Tracer, "A Python tracer, profiler or debugger is left on"},
    {Form::Tracemalloc, "tracemalloc is left on"},
    {Form::LaunchBlocking, "CUDA_LAUNCH_BLOCKING=1 is set"},
    {Form::WhollyEager, "The step runs one operation at a time"},
    {Form::ShareOfEvaluation, "Evaluation takes {} of the time"},
    {Form::GilContention, "Another thread keeps the GIL from the training loop"},
    {Form::PythonInGraph, "The compiled step calls back into Python"},
    {Form::KeepsRecompiling,
     "{torch.compile keeps recompiling|TensorFlow keeps rebuilding its graph|JAX keeps "
     "recompiling|The compiler keeps recompiling}"},
    {Form::CompilerGaveUp, "torch.compile recompiled until it gave up"},
    {Form::RepeatedPredict, "predict() builds an input pipeline on every call"},
    {Form::CrowdedRanks, "The ranks compete for the CPUs"},
    {Form::GrowingWorkers, "The workers' memory keeps growing"},
    {Form::SharedGpu, "{Other processes use|Several of the job's processes use} GPU {}{ too|}"},
    {Form::ThrottledGpu, "GPU {} is slowed down by {}"},
    {Form::TinyRuns, "The loop makes many tiny Session.run calls"},
    {Form::TinyCalls, "Each compiled call does too little for what it costs to make"},
    {Form::CostlyFeeds, "The session waits while feed_dict is converted"},
    {Form::ReducesEveryBatch, "Gradients are all-reduced on every accumulation step"},
    {Form::PipelineBubble, "The pipeline's stages wait for one another"},
    {Form::SlowDevice, "The other ranks wait for rank {}, whose GPU takes longer"},
    {Form::EachReadsAll, "Every rank reads the whole data set"},
    {Form::UnreadShards, "Part of the data set is read by no rank"},
    {Form::Stragglers, "The other ranks wait for stragglers"},
    {Form::WaitInTurn, "Ranks wait for one another in turn"},
    {Form::TimedOut, "A collective timed out"},
    {Form::RankNeverCame, "A collective timed out, waiting for a rank that never came"},
    {Form::RankFroze, "A rank froze inside CUDA or while holding the GIL"},
    {Form::WorkerKilled, "A loader's worker was killed"},
    {Form::OutOfDescriptors, "The loader ran out of file descriptors"},
    {Form::WorkersCannotStart, "The loader's workers could not start"},
    {Form::NoBatchInTime, "The loader's workers gave no batch in time"},
    {Form::DifferentCalls, "The ranks called different collectives"},
    {Form::HostOutOfMemory, "The machine ran out of memory"},
    {Form::NumberedGpuOutOfMemory, "GPU {} ran out of memory"},
    {Form::KilledForMemory, "The kernel killed part of the job for lack of memory"},
    {Form::FoundNoGpu, "The framework found no usable GPU, and ran on the CPU"},
    {Form::PlacedOnCpu, "Parts of the model were placed on the CPU"},
    {Form::KeepsRetracing, "tf.function keeps retracing {}"},
    {Form::MoreWorkersThanCpus, "The loader starts {} workers on {} CPUs"},
    {Form::NoInterface, "NCCL found no network interface to use"},
    {Form::MissedRendezvous, "The ranks did not all meet in time"},
    {Form::RankNeverEntered, "A collective waits for a rank that never entered it"},
    {Form::GpuStopped, "A rank's GPU stopped on work that the others completed"},
    {Form::AllEntered, "Every rank entered a collective that had not completed"},
    {Form::NeverCompleted, "A collective never completed"},
    {Form::WaitInDifferentCalls, "The ranks wait for each other in different collectives"},
    {Form::LostBatch, "A worker could not pass its batch on"},
    {Form::StuckOnStorage, "A loader's worker is stuck on storage"},
    {Form::StuckOnLock, "A loader's worker waits for a lock that no one will release"},
    {Form::LoopStandsStill, "The training loop stands still"},
    {Form::WaitForEndedRank, "Ranks wait for one that has already ended"},
    {Form::AllWaitAtOneLine, "Every rank that was recorded waits at the same line"},
    {Form::ShareOfPadding, "{} of the {frames|tokens} are padding"},
    {Form::DoublePrecision, "The model computes in float64"},
    {Form::MathAttention, "Attention has fallen back to the math kernel"},
    {Form::TensorByTensor, "The loop goes through the parameters one by one"},
    {Form::MisalignedSize, "A size of {} keeps a product off the fast kernels"},
    {Form::EmptiesCache, "The loop empties CUDA's cache of memory"},
    {Form::AllocationRetries, "CUDA's allocator keeps running out, freeing its cache and retrying"},
    {Form::NeverAutotunes,
     "cuDNN does not search for the best kernels, though the shapes are fixed"},
};
static_assert(has_each_once(kForms));

}  // namespace

std::string_view name_of(Cause cause) { return row_for(cause, kCauses).name; }

std::string title_of(const model::Finding& finding) {
  if (!finding.form) return std::string(row_for(finding.cause, kCauses).title);
  return fill(row_for(finding.form->kind, kForms).text, finding.form->values);
}

}  // namespace stoker::report

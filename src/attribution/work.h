#pragma once

#include "model/evidence/bucket.h"

namespace stoker::attribution {

// What the training thread's time went on. Finer than a bucket, so that each kind of work has one
// rule that may charge for it, and no millisecond is charged twice.
enum class Work {
  LoaderWait,
  FirstBatchWait,  // For workers that have only just been given their first batch.
  LoaderRestart,
  Sampler,
  ProducerWait,  // For a thread or process that makes batches without a loader.
  Transfer,
  Forward,
  Backward,
  Optimizer,
  Communication,
  DeviceWait,
  Evaluation,
  Checkpoint,
  Logging,
  Gc,
  Compile,
  Debug,
  Python,
  GilWait,
  Unexplained,
};

constexpr bool is_model_work(Work work) {
  return work == Work::Forward || work == Work::Backward || work == Work::Optimizer ||
         work == Work::Evaluation;
}

constexpr model::Bucket bucket_of(Work work) {
  using model::Bucket;
  switch (work) {
    case Work::LoaderWait:
    case Work::FirstBatchWait:
    case Work::ProducerWait:
    case Work::Sampler: return Bucket::DataWait;
    case Work::LoaderRestart: return Bucket::LoaderStart;
    case Work::Transfer: return Bucket::Transfer;
    case Work::Forward: return Bucket::Forward;
    case Work::Backward: return Bucket::Backward;
    case Work::Optimizer: return Bucket::Optimizer;
    case Work::Communication: return Bucket::Communication;
    case Work::DeviceWait: return Bucket::DeviceWait;
    case Work::Evaluation: return Bucket::Evaluation;
    case Work::Checkpoint: return Bucket::Checkpoint;
    case Work::Logging: return Bucket::Logging;
    case Work::Gc: return Bucket::Gc;
    case Work::Compile: return Bucket::Compile;
    case Work::Debug: return Bucket::Debug;
    case Work::GilWait:
    case Work::Python: return Bucket::UserCode;
    case Work::Unexplained: break;
  }
  return Bucket::Unexplained;
}

}  // namespace stoker::attribution

#pragma once

#include <map>
#include <string_view>

namespace stoker::model {

// The ledger's buckets, in the order of a step.
enum class Bucket {
  DataWait,
  LoaderStart,
  Transfer,
  Forward,
  Backward,
  Optimizer,
  Communication,
  DeviceWait,
  Checkpoint,
  Logging,
  Gc,
  Compile,
  Debug,
  Evaluation,
  UserCode,
  Unexplained,
};

// Milliseconds per step.
using Buckets = std::map<Bucket, double>;

constexpr std::string_view name_of(Bucket bucket) {
  switch (bucket) {
    case Bucket::DataWait: return "data_wait";
    case Bucket::LoaderStart: return "loader_start";
    case Bucket::Transfer: return "transfer";
    case Bucket::Forward: return "forward";
    case Bucket::Backward: return "backward";
    case Bucket::Optimizer: return "optimizer";
    case Bucket::Communication: return "communication";
    case Bucket::DeviceWait: return "device_wait";
    case Bucket::Checkpoint: return "checkpoint";
    case Bucket::Logging: return "logging";
    case Bucket::Gc: return "gc";
    case Bucket::Compile: return "compile";
    case Bucket::Debug: return "debug";
    case Bucket::Evaluation: return "evaluation";
    case Bucket::UserCode: return "user_code";
    case Bucket::Unexplained: break;
  }
  return "unexplained";
}

}  // namespace stoker::model

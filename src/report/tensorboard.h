#pragma once

#include <string>

#include "model/result/diagnosis.h"

namespace stoker::report {

struct EventFile {
  std::string name;
  std::string mark;  // What every such file of this run begins with.
  std::string bytes;
};

// The step time, the ledger and memory over the run, as TensorBoard's scalars. Throws Error if
// there are no steps.
EventFile to_tensorboard(const model::Diagnosis& diagnosis);

}  // namespace stoker::report

#pragma once

#include "rules/input/loading.h"

namespace stoker::rules {

// The time that the job loses to waits for a CPU. The rules beside this file each know one reason.
struct CpuShortage {
  Entries model;                // The model's own waits.
  Entries loading;              // The loop's waits for loaders that are late for want of a CPU.
  const Input* late = nullptr;  // The costliest of those.
  double share_of_loading = 0;  // In which that one waits for a CPU.
};

CpuShortage cpu_shortage(const Facts& facts, bool with_pipelines = true);
// A claim on all of the shortage, with its evidence. It follows the claim's own evidence and fixes.
MaybeClaim with_shortage(Claim claim, const Facts& facts, const CpuShortage& shortage);

}  // namespace stoker::rules

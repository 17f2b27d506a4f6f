#pragma once

#include "base/pattern.h"
#include "model/stacks.h"

namespace stoker::diagnose {

// An explicit collective, or one that DDP or FSDP makes around the model.
inline bool is_in_collective(const model::Stack& stack) {
  static const Pattern collective(
      R"(torch/distributed/(distributed_c10d|c10d_logger|_functional_collectives)\.py)"
      R"(|torch/distributed/utils\.py:_(verify_param|sync_)|parallel/distributed\.py:_(distributed_broadcast|sync_|pre_forward$))");
  return !stack.empty() && collective.found_in(stack.back()->file + ":" + stack.back()->function);
}

}  // namespace stoker::diagnose

#pragma once

#include <map>

#include "model/evidence/trace.h"

namespace stoker::timeline {

// Where the hook's markers say that the operators after them come from.
struct OperatorContext {
  std::optional<model::Frame> place;
  std::string module;
  std::string layer;
  bool updates = false;
};
using OperatorContexts = std::map<int, OperatorContext>;

// The model's operators that begin in `window`, with their time on the device if the trace has one.
// Only the costliest groups keep their shapes, modules and lines.
std::vector<model::OperatorGroup> group_operators(const model::Trace& trace, Interval window,
                                                  const OperatorContexts& marked = {});

}  // namespace stoker::timeline

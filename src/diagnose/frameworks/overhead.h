#pragma once

#include <map>

#include "diagnose/training.h"

namespace stoker::diagnose::frameworks {

// What the framework's own Python does with the time that the ledger gives to the model.
enum class Overhead {
  Dispatch,  // Of one operation at a time.
  Call,      // Of a compiled function, or Keras's loop around it.
  Feed,      // Converting and copying a feed_dict.
  BriefRun,  // One of many in a step, each a Session.run.
};

// Per step, one charge for each stack.
std::vector<Charge> overhead_of(const Training& training, Overhead kind);

Charges pointers_to(const std::vector<Charge>& charges);

double brief_runs_per_step(const Training& training);

}  // namespace stoker::diagnose::frameworks

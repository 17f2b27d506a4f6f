#pragma once

#include <map>

#include "ledger/facts.h"

namespace stoker::ledger {

// What the framework's own Python does with the time that the ledger gives to the model.
enum class Overhead {
  Dispatch,  // Of one operation at a time.
  Call,      // Of a compiled function, or Keras's loop around it.
  Feed,      // Converting and copying a feed_dict.
  BriefRun,  // One of many in a step, each a Session.run.
};

// As samples show it, whether or not the device was idle meanwhile.
Entries overhead_of(const Facts& facts, Overhead kind);

double brief_runs_per_step(const Facts& facts);

}  // namespace stoker::ledger

#pragma once

#include "diagnose/training.h"

namespace stoker::diagnose {

// The steady state's one full garbage collection, if start-up's objects brought it on and the
// loop makes too few to bring on another soon; else null.
const model::Span* collection_owed_to_start_up(const Training& training);

// The part of the collections' time that calls to gc.collect() take.
double explicit_share_of_gc(const Training& training);

}  // namespace stoker::diagnose

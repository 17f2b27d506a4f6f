#pragma once

#include "diagnose/rules/rules.h"

namespace stoker::diagnose::rules {

constexpr int kDeepestPrefetch = 64;

int prefetch_of(const Loader& loader);

// Replays the recorded fetches as DataLoader schedules them: in turn to each worker, in order, with
// a new one ordered whenever a batch is taken. Gives the loop's wait per batch.
// The loader must have workers and fetches.
double replayed_wait_ms(const Input& input, int prefetch);

}  // namespace stoker::diagnose::rules

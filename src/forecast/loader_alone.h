#pragma once

#include "forecast/loader_costs.h"

namespace stoker::forecast {

// The simulator, given one loader and a loop that is reduced to the time between its batches. That
// needs less than a replay does, so rules can ask it of any job. The loader must have fetches.

// The wait for each batch, with the fetches as long as they were.
double wait_with_prefetch_ms(const ledger::Input& input, int prefetch);

// What a step saves with this many workers, on the cores that there are.
double saving_with_workers_ms(const Facts& facts, const ledger::Input& input, int workers);

// The fewest workers that come close to the best speed, if that is more than the loader has.
std::optional<int> more_workers_for(const Facts& facts, const ledger::Input& input);

}  // namespace stoker::forecast

#pragma once

#include "ledger/whole_run.h"
#include "rules/claim.h"

namespace stoker::rules {

using Stretches = std::span<const Stretch>;

double quantile_ms(Stretches stretches, double fraction);
Bucket where_it_grew(Stretches before, Stretches after);

// A lasting rise in the step time, as when a neighbour arrives or more of the model is trained.
struct Slowdown {
  Nanos onset = 0;
  Observation<Notice> notice;
};
std::optional<Slowdown> slowdown(const Facts& facts);

}  // namespace stoker::rules

#pragma once

#include "rules/claim.h"

namespace stoker::rules {

// A lasting rise in the step time: from what to what, and when.
std::optional<Observation<Notice>> slowdown(const Facts& facts, const Run& run,
                                            const Process& trainer);

}  // namespace stoker::rules

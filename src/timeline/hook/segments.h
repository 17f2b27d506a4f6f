#pragma once

#include <compare>
#include <map>
#include <vector>

#include "timeline/timeline.h"

namespace stoker::timeline {

// Cuts the steady state into consecutive segments, each under its innermost span.
void cut_into_segments(Timeline& timeline);

// The time in which JAX was still computing a step whose call had returned.
IntervalSet background_work(Timeline& timeline);

}  // namespace stoker::timeline

#pragma once

#include "diagnose/steps.h"

namespace stoker::diagnose::frameworks {

// The time in which JAX was still computing a step whose call had returned.
struct Background {
  IntervalSet time;
  Nanos guessed = 0;  // The part that is only an upper bound.
};

Background background_work(const model::StackTable& stacks, const model::Process& process,
                           const Steps& steps, Interval window);

}  // namespace stoker::diagnose::frameworks

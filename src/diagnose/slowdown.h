#pragma once

#include "diagnose/training.h"

namespace stoker::diagnose {

// Says when the steps became lastingly slower, and in what, if they did; else empty.
std::string describe_slowdown(const Training& training);

}  // namespace stoker::diagnose

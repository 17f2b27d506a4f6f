#pragma once

#include <string>
#include <vector>

namespace stoker::tune {

// Compares the losses of two runs over the same first batches, against the spread of the first's.
// Gives why `after` does not learn the same, or nothing if it does.
std::string why_losses_differ(const std::vector<double>& before, const std::vector<double>& after);

}  // namespace stoker::tune

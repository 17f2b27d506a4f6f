#pragma once

#include "ledger/facts.h"

namespace stoker::ledger {

// The survey's operators, scaled to the model's time in the steady state. Nothing if none is known.
std::optional<model::Account> account_of(const Facts& facts);

// The memory that one update reads and writes if it is done in one pass.
double bytes_of_fused_update(const timeline::OptimizerFacts& optimizer);

}  // namespace stoker::ledger

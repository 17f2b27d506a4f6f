#pragma once

#include "diagnose/diagnose.h"

namespace stoker::diagnose {

// Sorts the ranks. If they do not name distinct ones, it numbers them in order and returns false.
bool put_in_order(std::vector<rules::Rank>& ranks);

// One diagnosis, with the steps and ledger of the rank that best shows the job's problem. Unless
// they `meet` in the same collectives, each rank is judged by itself.
Diagnosis combine_ranks(std::vector<rules::Rank> ranks, bool meet);

}  // namespace stoker::diagnose

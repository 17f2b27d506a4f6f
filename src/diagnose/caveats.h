#pragma once

#include "diagnose/diagnose.h"

namespace stoker::diagnose {

// What a recording could not show of one of its trainers, and what the reader should allow for.
// It adds a doubt if there is too little to judge by.
void add_caveats(const ledger::Facts& facts, const model::Run& run, const model::Process& trainer,
                 Diagnosis& rank);

bool is_enough_to_judge(const timeline::SteadyState& steady);

}  // namespace stoker::diagnose

#pragma once

#include "ledger/facts.h"
#include "model/result/finding.h"

namespace stoker::diagnose {

// Runs the rules in the order of rules/table.inc. Each millisecond goes to the first that claims
// it.
std::vector<model::Finding> resolve(const ledger::Facts& facts);

// Drops what costs too little, tells problems from notes, gives fixes their ceilings, and sorts.
void grade(std::vector<model::Finding>& findings, double step_ms);

}  // namespace stoker::diagnose

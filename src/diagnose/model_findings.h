#pragma once

#include "ledger/facts.h"
#include "model/result/diagnosis.h"

namespace stoker::diagnose {

// Adds the wastes inside the model. Each costs what its fix would take off the step, once the
// findings before it are fixed.
void add_model_findings(const ledger::Facts& facts, std::vector<model::Finding>& findings);

// The account, the rates, and what was and was not looked at.
void summarise_model(const ledger::Facts& facts, model::Diagnosis& rank);
std::vector<model::Checked> what_is_fine_in_model(const ledger::Facts& facts,
                                                  const std::vector<model::Finding>& findings);

}  // namespace stoker::diagnose

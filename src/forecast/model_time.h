#pragma once

#include "ledger/facts.h"
#include "model/result/action.h"

namespace stoker::forecast {

// What these changes together take off the model's time in a step. It is negative if they add to
// it. On a device, the host must still launch the work, and that sets a floor.
double saved_in_model_ms(const ledger::Facts& facts,
                         const std::vector<model::ChangeModel>& changes);

// The change to its types that would serve the model best on this device, if there is one.
std::optional<model::ChangeModel> best_precision(const ledger::Facts& facts);

// The share of the model's time that goes to faulting memory in again.
double share_in_faults(const ledger::Facts& facts);

// What torch.compile would take, before the first step.
double compile_seconds(const model::Account& account);

// Whether the group's work grows with the length of the batch's sequences.
bool follows_length(const model::OperatorGroup& group, const timeline::Padding& padding);

}  // namespace stoker::forecast

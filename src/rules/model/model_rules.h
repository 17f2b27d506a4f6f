#pragma once

#include "forecast/model_time.h"
#include "rules/rules.h"

// What the rules about the model share. Each offers a change to it, which `diagnose` then prices.
namespace stoker::rules {

using How = ChangeModel::How;
using Operators = std::function<bool(const OperatorGroup&)>;

Style style_of(const Facts& facts);

// A claim at the line that most of these operators' time comes from, which it names as evidence.
// Nothing if there are none.
MaybeClaim claim_on_operators(Cause cause, const Facts& facts, const Operators& wanted);
// Moves a claim to where the script that starts a trainer library's loop sets it up.
void point_at_trainer(Claim& claim, const Facts& facts);
// The costliest of them, which there must be.
const OperatorGroup& costliest(const Facts& facts, const Operators& wanted);

}  // namespace stoker::rules

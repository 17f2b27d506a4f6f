#pragma once

#include "rules/claim.h"

namespace stoker::rules {

// A rule reads facts and no other rule's result. It claims some of the ledger's time, or abstains.
#define JOB_RULE(name) MaybeClaim name(const Facts& facts);
#define LOADER_RULE(name) MaybeClaim name(const Facts& facts, const Input& input);
#define WAIT_RULE LOADER_RULE
#define MODEL_RULE JOB_RULE
#include "rules/table.inc"
#undef JOB_RULE
#undef LOADER_RULE
#undef WAIT_RULE
#undef MODEL_RULE

// What is said of a job in which nothing else is worth fixing.
Finding model_bound(const Facts& facts);

}  // namespace stoker::rules

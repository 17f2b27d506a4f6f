#pragma once

#include "diagnose/diagnose.h"

namespace stoker::diagnose {

// What follows from one rank's facts, whatever evidence they came from.

// Steps, ledger, loaders and the like.
void summarise(const ledger::Facts& facts, Diagnosis& rank);
// The findings, what is fine, and any doubts. Call it only if the facts can be trusted.
void judge(const ledger::Facts& facts, Diagnosis& rank);
// Prices each finding over all of the run's steps, and puts them in that order.
void cost_to_whole_run(model::Diagnosis& rank);
// Forecasts and charts, which are costly. `peers` are the other ranks on the same host.
void add_detail(const ledger::Facts& facts, const std::vector<const ledger::Facts*>& peers,
                const Options& options, Diagnosis& rank);
rules::Rank keep_for_comparing(const ledger::Facts& facts, Diagnosis rank);

}  // namespace stoker::diagnose

#pragma once

#include "model/diagnosis.h"

namespace stoker::diagnose {

// Who kept whom waiting. Lists are by rank.
struct Blame {
  int meetings = 0;
  std::vector<int> times_last;
  std::vector<double> kept_waiting;  // What a typical other rank waited for this one.

  explicit Blame(std::size_t ranks) : times_last(ranks), kept_waiting(ranks) {}

  // A collective ends everywhere at about the same time, so the rank on which it was shortest came
  // last, and the others waited for the difference. This needs no common clock.
  void add_meeting(const std::vector<Nanos>& lengths);
};

// `waiting` is a typical rank, which loses `cost_ms` to the late ones.
model::Finding straggler_finding(const Blame& blame, const std::vector<model::Diagnosis>& ranks,
                                 const model::Diagnosis& waiting, double cost_ms);

// The problem that `late` spends most on beyond what `waiting` does, and by how much.
std::pair<const model::Finding*, double> own_cause(const model::Diagnosis& late, const model::Diagnosis& waiting);

}  // namespace stoker::diagnose

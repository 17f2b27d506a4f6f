#pragma once

#include <string>
#include <vector>

#include "tune/sandbox/refusals.h"
#include "tune/trials.h"

namespace stoker::tune {

// What a trial has left behind.
struct TrialRemains {
  std::string recordings;  // The folder.
  std::string log;         // The file.
  std::vector<Refusal> refusals;
  bool was_stopped = false;
};

Trial judge_trial(const TrialRemains& remains, const Confinement& confinement);

// The places that a trial was kept from, in words; empty if none. Lookups count only after `since`.
std::string places_missed(const std::vector<Refusal>& refusals, Nanos since);

// Says that trials are kept from `places`, and what the user can do.
std::string advice_on_network(const std::string& places);

}  // namespace stoker::tune

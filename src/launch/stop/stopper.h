#pragma once

#include <functional>
#include <set>
#include <string>

#include "launch/stop/outcome.h"

namespace stoker::launch::stop {

struct Order {
  int supervisor = 0;     // It must reap nothing of the job's meanwhile.
  std::set<int> stokers;  // Its children that are not the job's.
  Trainers trainers;
  Nanos grace = 0;
  std::string failed_saves;  // Once this folder exists, the hook lists failed saves in it.
  std::function<std::set<int>(Nanos since)> who_has_trained;
  std::function<void(const std::string&)> say;
};

// Ends a job from the inside out, so that it can save: the trainers, then whatever they started,
// then the shells and launchers above them, and last their pipes. Signals must be blocked.
Outcome stop_job(const Order& order);

}  // namespace stoker::launch::stop

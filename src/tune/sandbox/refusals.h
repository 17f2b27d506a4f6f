#pragma once

#include <string>
#include <vector>

#include "base/clock.h"

namespace stoker::tune {

// Something outside that a trial tried to reach, and that --allow-network would have let it.
struct Refusal {
  std::string place;
  // Libraries look up names and routes as they start, and mostly do as well without an answer.
  bool is_lookup = false;
  Nanos last_time = 0;
};

// Keeps the first few in a file of the trial's folder.
class RefusalLog {
 public:
  explicit RefusalLog(std::string folder) : folder_(std::move(folder)) {}

  void note(const std::string& place, bool is_lookup = false);
  // The trial has since got something of its own at that place.
  void withdraw(const std::string& place);

 private:
  void save() const;

  std::string folder_;
  std::vector<Refusal> refusals_;
};

std::vector<Refusal> read_refusals(const std::string& folder);

}  // namespace stoker::tune

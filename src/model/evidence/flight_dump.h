#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/evidence/stacks.h"

namespace stoker::model {

struct Collective {
  std::string group;
  std::int64_t sequence = 0;
  bool point_to_point = false;
  std::string operation;
  std::string input;  // "4027x5120 BFloat16"
  std::optional<Frame> called_at;
};

// A process group, as one rank saw it.
struct GroupState {
  std::string description;
  std::vector<int> members;                    // Empty if the dump does not say.
  std::map<std::int64_t, Collective> entered;  // The latest, or only the unfinished, by sequence.
};

// One rank's dump from PyTorch's flight recorder.
struct FlightDump {
  std::string path;
  int rank = 0;
  std::map<std::string, GroupState> groups;
  std::vector<Collective> unfinished;  // Oldest first.
  // The last of each group whose backend never says what completed.
  std::vector<Collective> unconfirmed;
};

}  // namespace stoker::model

#pragma once

#include <map>
#include <vector>

#include "model/evidence/events.h"
#include "model/evidence/stacks.h"

namespace stoker::timeline {

// Where the time of a loader's fetches goes, by samples.
struct LoadingProfile {
  struct Line {
    const model::Frame* user = nullptr;  // Null if the fetch runs none of the user's code.
    double share = 0;
    model::Stack stack;  // Its most frequent, from the fetch inwards.
    bool in_collate = false;
    model::Place library;  // The function beneath it that has most of its time.
    double library_share = 0;
  };

  int samples = 0;
  std::map<model::ThreadState, double> state_shares;
  std::map<model::StackId, int> stacks;
  std::vector<Line> lines;  // Costliest first.
  std::vector<Line> lines_waiting_for_disk;

  double share_in(model::ThreadState state) const;
  const Line* costliest_line() const;  // Null if there are too few samples to say.
  double cpu_share() const;            // On a CPU or waiting for one.
};

// Of the samples in whose stacks `first_frame` finds where loading begins.
LoadingProfile profile_of(const std::vector<const model::Sample*>& samples,
                          const model::StackTable& table, int (*first_frame)(const model::Stack&));

}  // namespace stoker::timeline

#pragma once

#include <compare>
#include <map>
#include <vector>

#include "diagnose/steps.h"
#include "diagnose/work.h"

namespace stoker::diagnose {

// What the hook knows of a stretch of the training thread's time.
struct Phase {
  Work work = Work::Unexplained;  // Unexplained between the hook's spans: there samples decide.
  int loader = 0;
  bool evaluating = false;
  // Between spans, the nearest of LoaderWait, Backward and Optimizer on either side.
  Work after = Work::Unexplained;
  Work before = Work::Unexplained;
  bool overlapped = false;  // The model ran in the background, whatever the thread was doing.
  const frameworks::Framework* framework = nullptr;

  bool is_gap() const { return work == Work::Unexplained; }
  auto operator<=>(const Phase&) const = default;
};

struct Segment {
  Interval time;
  Phase phase;
};

// For each loader with workers, the sorted times at which they began to fetch a batch.
using FetchStarts = std::map<int, std::vector<Nanos>>;

// Cuts `window` into consecutive segments, each under its innermost span.
std::vector<Segment> cut_into_segments(const model::StackTable& stacks,
                                       const model::Process& process, const Steps& steps,
                                       const FetchStarts& fetch_starts, Interval window);

}  // namespace stoker::diagnose

#include "model/evidence/stacks.h"

#include <algorithm>
#include <tuple>

namespace stoker::model {

std::strong_ordering Frame::operator<=>(const Frame& other) const {
  return std::tie(line, function, file) <=> std::tie(other.line, other.function, other.file);
}

FrameId StackTable::intern(const Frame& frame) {
  const auto [entry, added] = frame_ids_.try_emplace(frame, frames_.size());
  if (added) frames_.push_back(frame);
  return entry->second;
}

StackId StackTable::push(StackId caller, FrameId frame) {
  const auto [entry, added] =
      node_ids_.try_emplace(std::uint64_t{caller} << 32 | frame, nodes_.size());
  if (added) nodes_.push_back({caller, frame});
  return entry->second;
}

StackId StackTable::intern(const std::vector<Frame>& outermost_first) {
  StackId id = kNoStack;
  for (const Frame& frame : outermost_first) id = push(id, intern(frame));
  return id;
}

Stack StackTable::stack(StackId id) const {
  Stack found;
  for (; id != kNoStack; id = nodes_[id].caller) found.push_back(&frames_[nodes_[id].frame]);
  std::reverse(found.begin(), found.end());
  return found;
}

}  // namespace stoker::model

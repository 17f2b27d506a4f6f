#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace stoker::model {

struct Frame {
  std::string file;
  int line = 0;
  std::string function;

  bool operator==(const Frame&) const = default;
  std::strong_ordering operator<=>(const Frame& other) const;
};

struct Location {
  Frame frame;
  std::string text;  // Empty if the source could not be read.
};

using FrameId = std::uint32_t;
using StackId = std::uint32_t;
constexpr StackId kNoStack = 0;

// Outermost first.
using Stack = std::vector<const Frame*>;

// Call stacks as a tree of shared prefixes. Ids are dense, in order of creation.
class StackTable {
 public:
  struct Node {
    StackId caller;
    FrameId frame;
  };

  FrameId intern(const Frame& frame);
  StackId push(StackId caller, FrameId frame);
  StackId intern(const std::vector<Frame>& outermost_first);

  Stack stack(StackId id) const;
  const std::deque<Frame>& frames() const { return frames_; }
  // Node 0 stands for kNoStack.
  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  std::deque<Frame> frames_;
  std::map<Frame, FrameId> frame_ids_;
  std::vector<Node> nodes_ = {{kNoStack, 0}};
  std::unordered_map<std::uint64_t, StackId> node_ids_;
};

}  // namespace stoker::model

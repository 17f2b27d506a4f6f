#pragma once

#include <string>
#include <vector>

#include "base/pattern.h"
#include "model/evidence/log.h"

namespace stoker::ingest {

// A part of a message that varies.
struct Slot {
  std::string value_name;  // Empty if no diagnosis needs it.
  bool is_free_text;
};

std::string unwrapped(std::string_view text);

// The wording of a message, as a pattern that allows for wrapped lines.
struct Shape {
  model::MessageKind kind;
  std::vector<Slot> slots;
  Pattern pattern;  // Its first group is the whole message, and the slots follow.

  // The whole message, with its free text masked.
  std::string masked_text(const std::vector<std::string_view>& groups) const;
};

struct Shapes {
  std::vector<Shape> all;
  Pattern any;
};

const Shapes& known_shapes();

}  // namespace stoker::ingest

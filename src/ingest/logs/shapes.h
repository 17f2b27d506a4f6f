#pragma once

#include <string>
#include <vector>

#include "base/pattern.h"
#include "model/log.h"

namespace stoker::ingest {

// The wording of a message, as a pattern that allows for wrapped lines.
struct Shape {
  model::MessageKind kind;
  std::vector<std::string> value_names;
  Pattern pattern;  // Its first group is the whole message, and the values follow.
};

struct Shapes {
  std::vector<Shape> all;
  Pattern any;
};

const Shapes& known_shapes();

}  // namespace stoker::ingest

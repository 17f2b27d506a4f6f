#include "data/transforms/boxes.h"

#include <algorithm>

namespace stoker::data {
namespace {

void move_edges(const AxisMap& axis, double& low, double& high) {
  const auto moved = [&](double edge) {
    const double scaled = (edge - axis.source_start) * axis.scaled_size / axis.source_size;
    const double visible =
        std::min<double>(std::max<double>(scaled, axis.visible_start), axis.visible_end);
    const double in_window = std::clamp<double>(visible - axis.window_start, 0, axis.window_size);
    return axis.flipped ? axis.window_size - in_window : in_window;
  };
  std::tie(low, high) =
      axis.flipped ? std::pair(moved(high), moved(low)) : std::pair(moved(low), moved(high));
}

}  // namespace

void move_boxes(std::span<float> boxes, bool have_sizes, const Geometry& geometry) {
  for (std::size_t box = 0; box < boxes.size(); box += 4) {
    for (const std::size_t first : {box, box + 1}) {
      double low = boxes[first];
      double high = boxes[first + 2] + (have_sizes ? low : 0);
      for (const Stage& stage : geometry.stages())
        move_edges(first == box ? stage.x : stage.y, low, high);
      boxes[first] = low;
      boxes[first + 2] = high - (have_sizes ? low : 0);
    }
  }
}

}  // namespace stoker::data
